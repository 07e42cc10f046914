// Shows ThreadSanitizer how oneTBB, which is not instrumented, hands a task to a worker.
// Suppressing the false reports would hide every true race with a worker too. sanitize.cmake has
// the linker send three of oneTBB's entry points here.
#include <sanitizer/tsan_interface.h>
#include <tbb/task_arena.h>

#include <cstddef>
#include <new>

namespace theo::testing {

namespace d1 = tbb::detail::d1;

void RealEnqueue(d1::task& task, d1::task_arena_base* arena) asm(
    "__real__ZN3tbb6detail2r17enqueueERNS0_2d14taskEPNS2_15task_arena_baseE");
void Enqueue(d1::task& task, d1::task_arena_base* arena) asm(
    "__wrap__ZN3tbb6detail2r17enqueueERNS0_2d14taskEPNS2_15task_arena_baseE");
void* Allocate(d1::small_object_pool*& pool, size_t bytes) asm(
    "__wrap__ZN3tbb6detail2r18allocateERPNS0_2d117small_object_poolEm");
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

}  // namespace

void Enqueue(d1::task& task, d1::task_arena_base* arena) {
  auto* handover = new Handover(task);
  __tsan_release(handover);
  RealEnqueue(*handover, arena);
}

// oneTBB's own pool would reuse a task's memory unseen.
void* Allocate(d1::small_object_pool*& /*pool*/, size_t bytes) {
  return operator new(bytes, kAlignment);
}

void Deallocate(d1::small_object_pool* /*pool*/, void* memory, size_t /*bytes*/,
                const d1::execution_data& /*data*/) {
  operator delete(memory, kAlignment);
}

}  // namespace theo::testing
