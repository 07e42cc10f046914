// Shows ThreadSanitizer how oneTBB, which is not instrumented, hands a task to a worker.
// Suppressing the false reports would hide every true race with a worker too. sanitize.cmake has
// the linker send the oneTBB entry points that this file names here.
#include <sanitizer/tsan_interface.h>
#include <tbb/task_arena.h>

#include <cstddef>
#include <cstdint>
#include <new>

namespace theo::testing {

namespace d1 = tbb::detail::d1;

void RealEnqueue(d1::task& task, d1::task_arena_base* arena) asm(
    "__real__ZN3tbb6detail2r17enqueueERNS0_2d14taskEPNS2_15task_arena_baseE");
void Enqueue(d1::task& task, d1::task_arena_base* arena) asm(
    "__wrap__ZN3tbb6detail2r17enqueueERNS0_2d14taskEPNS2_15task_arena_baseE");
void* Allocate(d1::small_object_pool*& pool, size_t bytes) asm(
    "__wrap__ZN3tbb6detail2r18allocateERPNS0_2d117small_object_poolEm");
void RealSpawn(d1::task& task, d1::task_group_context& group) asm(
    "__real__ZN3tbb6detail2r15spawnERNS0_2d14taskERNS2_18task_group_contextE");
void Spawn(d1::task& task, d1::task_group_context& group) asm(
    "__wrap__ZN3tbb6detail2r15spawnERNS0_2d14taskERNS2_18task_group_contextE");
void RealSpawnAt(d1::task& task, d1::task_group_context& group, d1::slot_id slot) asm(
    "__real__ZN3tbb6detail2r15spawnERNS0_2d14taskERNS2_18task_group_contextEt");
void SpawnAt(d1::task& task, d1::task_group_context& group, d1::slot_id slot) asm(
    "__wrap__ZN3tbb6detail2r15spawnERNS0_2d14taskERNS2_18task_group_contextEt");
void RealExecuteAndWait(d1::task& task, d1::task_group_context& group, d1::wait_context& wait, d1::task_group_context& wait_group) asm(
    "__real__ZN3tbb6detail2r116execute_and_waitERNS0_2d14taskERNS2_18task_group_contextERNS2_"
    "12wait_contextES6_");
void ExecuteAndWait(d1::task& task, d1::task_group_context& group, d1::wait_context& wait, d1::task_group_context& wait_group) asm(
    "__wrap__ZN3tbb6detail2r116execute_and_waitERNS0_2d14taskERNS2_18task_group_contextERNS2_"
    "12wait_contextES6_");
void* AllocateInTask(d1::small_object_pool*& pool, size_t bytes, const d1::execution_data& data) asm(
    "__wrap__ZN3tbb6detail2r18allocateERPNS0_2d117small_object_poolEmRKNS2_14execution_dataE");
void Deallocate(d1::small_object_pool* pool, void* memory, size_t bytes, const d1::execution_data& data) asm(
    "__wrap__ZN3tbb6detail2r110deallocateERNS0_2d117small_object_poolEPvmRKNS2_14execution_dataE");

namespace {

constexpr std::align_val_t kAlignment{alignof(d1::task)};

class Handover final : public d1::task {
 public:
  explicit Handover(task& inner) : inner_(inner) {}

 private:
  task* execute(d1::execution_data& data) override { return Take().execute(data); }
  task* cancel(d1::execution_data& data) override { return Take().cancel(data); }

  task& Take() {
    __tsan_acquire(this);
    task& inner = inner_;
    delete this;
    return inner;
  }

  task& inner_;
};

d1::task& HandOver(d1::task& task) {
  auto* handover = new Handover(task);
  __tsan_release(handover);
  return *handover;
}

}  // namespace

void Enqueue(d1::task& task, d1::task_arena_base* arena) { RealEnqueue(HandOver(task), arena); }

void Spawn(d1::task& task, d1::task_group_context& group) { RealSpawn(HandOver(task), group); }

void SpawnAt(d1::task& task, d1::task_group_context& group, d1::slot_id slot) {
  RealSpawnAt(HandOver(task), group, slot);
}

// A task ends by counting down the wait's second word, in a header and so in sight.
void ExecuteAndWait(d1::task& task, d1::task_group_context& group, d1::wait_context& wait,
                    d1::task_group_context& wait_group) {
  RealExecuteAndWait(task, group, wait, wait_group);
  __tsan_acquire(reinterpret_cast<uint64_t*>(&wait) + 1);
}

// oneTBB's own pool would reuse a task's memory unseen.
void* Allocate(d1::small_object_pool*& /*pool*/, size_t bytes) {
  return operator new(bytes, kAlignment);
}

void* AllocateInTask(d1::small_object_pool*& pool, size_t bytes,
                     const d1::execution_data& /*data*/) {
  return Allocate(pool, bytes);
}

void Deallocate(d1::small_object_pool* /*pool*/, void* memory, size_t /*bytes*/,
                const d1::execution_data& /*data*/) {
  operator delete(memory, kAlignment);
}

}  // namespace theo::testing
