// Every device, streamed or not and whole or in slabs, gives the fields of the CPU.
#include <gtest/gtest.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/gas/slab.h"
#include "hwy/targets.h"
#include "tests/gas/harness.h"

namespace theo::testing {
namespace {

using gas::EdgeType;
using gas::Field;
using gas::Precision;
using Shape = std::array<int64_t, 3>;

// Each kind of kernel on each grid, with the kinds of edge in rotation.
void ForEachKind(const std::vector<Shape>& grids, int steps,
                 const std::function<void(const gas::Case&)>& check) {
  constexpr std::array kEdges{EdgeType::kPeriodic, EdgeType::kInflow, EdgeType::kReflecting};
  int turn = 0;
  for (const Shape& cells : grids) {
    for (const Precision precision : {Precision::kFloat, Precision::kDouble}) {
      for (const bool all_physics : {false, true}) {
        SCOPED_TRACE(::testing::PrintToString(cells) + ", kind " + std::to_string(turn % 4));
        check(Everything(cells, precision, kEdges[turn++ % 3], all_physics, steps));
      }
    }
  }
}

void ExpectSameBits(const Simulation& run, const Simulation& reference) {
  EXPECT_EQ(run.clock.step, reference.clock.step);
  EXPECT_EQ(run.clock.time, reference.clock.time);
  EXPECT_TRUE(run.State() == reference.State());
}

// A real card fuses multiplies with adds.
void ExpectSameToRoundOff(const Simulation& run, const Simulation& reference) {
  const double round_off = run.problem.precision == Precision::kFloat ? 1e-5 : 2e-14;
  EXPECT_NEAR(run.clock.time / reference.clock.time, 1, round_off);
  for (int index = 0; index <= static_cast<int>(Field::kTemperature); ++index) {
    const auto field = static_cast<Field>(index);
    const std::vector<double> expected = reference.Read(field);
    EXPECT_LE(LargestDifference(run.Read(field), expected),
              round_off * LargestDifference(expected, 0))
        << gas::FieldName(field);
  }
}

// Slabs on one thread. Each tries a step twice: the first time only to post its messages.
class Chain final : public gas::Volume {
 public:
  Chain(const gas::Case& problem, const std::vector<gas::Device*>& devices,
        const std::vector<int64_t>& cuts, const std::vector<std::byte>& state = {})
      : layer_cells_(gas::CellsPerLayer(problem.grid)),
        cell_bytes_(gas::StateBytesPerCell(problem.precision)),
        links_(cuts.size() - 1) {
    for (size_t i = 0; i < links_.size(); ++i) {
      Link& link = links_[i];
      link.layers = {cuts[i], cuts[i + 1]};
      link.beside = {&links_[(i + links_.size() - 1) % links_.size()],
                     &links_[(i + 1) % links_.size()]};
      link.outboxes.fill(std::vector<std::byte>(gas::kGhostLayers * layer_cells_ * cell_bytes_));
      link.volume = Must(
          devices[i % devices.size()]->NewVolume(problem, {link.layers, &link, state.empty()}, {}));
    }
    if (!state.empty()) Must(WriteState(0, state));
  }

  absl::StatusOr<gas::Verdict> Try(double time_step, const std::stop_token& stop) override {
    for (Link& link : links_) {
      link.connected = false;
      EXPECT_TRUE(absl::IsAborted(link.volume->Try(time_step, stop).status()));
      link.connected = true;
    }
    gas::Verdict verdict;
    for (Link& link : links_) verdict = Join(verdict, Must(link.volume->Try(time_step, stop)));
    return verdict;
  }

  void Accept() override {
    for (Link& link : links_) link.volume->Accept();
  }

  absl::Status ReadField(Field /*field*/, int64_t /*first*/, std::span<std::byte>) override {
    return absl::UnimplementedError("a chain is compared by its state");
  }

  absl::Status ReadState(int64_t /*first*/, std::span<std::byte> all) override {
    for (Link& link : links_) Must(link.volume->ReadState(FirstCell(link), PartOf(link, all)));
    return absl::OkStatus();
  }

  absl::Status WriteState(int64_t /*first*/, std::span<const std::byte> all) override {
    for (Link& link : links_) Must(link.volume->WriteState(FirstCell(link), PartOf(link, all)));
    return absl::OkStatus();
  }

 private:
  struct Link : gas::Neighbours {
    absl::StatusOr<std::span<std::byte>> Outbox(gas::Side side) override { return outboxes[side]; }
    absl::Status Send(gas::Side /*side*/) override { return absl::OkStatus(); }
    absl::StatusOr<std::span<const std::byte>> Receive(gas::Side side) override {
      if (!connected) return absl::AbortedError("not yet sent");
      return beside[side]->outboxes[1 - side];
    }

    gas::Layers layers;
    std::array<Link*, 2> beside{};
    std::array<std::vector<std::byte>, 2> outboxes;
    bool connected = false;
    std::unique_ptr<gas::Volume> volume;
  };

  int64_t FirstCell(const Link& link) const { return link.layers.first * layer_cells_; }

  template <class Byte>
  std::span<Byte> PartOf(const Link& link, std::span<Byte> all) const {
    return all.subspan(FirstCell(link) * cell_bytes_,
                       link.layers.count() * layer_cells_ * cell_bytes_);
  }

  int64_t layer_cells_;
  int64_t cell_bytes_;
  std::vector<Link> links_;
};

TEST(GasCpuTest, EverySimdWidthAndThreadCountGivesTheSameBits) {
  const auto cpu = gas::NewCpuDevice();
  ForEachKind({{6000, 1, 1}, {150, 1, 60}, {140, 41, 37}}, 3, [&](const gas::Case& problem) {
    Simulation widest(*cpu, problem);
    widest.Finish();
    for (const int64_t widths : {int64_t{HWY_AVX2}, int64_t{0}}) {
      hwy::SetSupportedTargetsForTest((hwy::SupportedTargets() & widths) | HWY_EMU128 | HWY_SCALAR);
      tbb::task_arena(1).execute(
          [&] { ExpectSameBits(Simulation(*cpu, problem).Finish(), widest); });
    }
    hwy::SetSupportedTargetsForTest(0);
  });
}

class GasCardTest : public GasBackendTest {
 protected:
  bool real() const { return GetParam() == "cuda"; }

  // Whose budget is that share of what the case would take if resident.
  std::unique_ptr<gas::Device> Cramped(const gas::Case& problem, double share) const {
    const double resident = Must(device().Needs(problem, {})).device_bytes;
    return Must(OpenGas(GetParam(), static_cast<int64_t>(share * resident)));
  }
};

// Every grid takes several tiles, the last of them ragged, along each axis.
TEST_P(GasCardTest, GivesTheFieldsOfTheCpu) {
  const auto cpu = gas::NewCpuDevice();
  const Shape volume = real() ? Shape{75, 53, 141} : Shape{29, 21, 3};
  ForEachKind({{1, 300, 1}, {31, 1, 14}, volume, {2, 3, 17}}, real() ? 20 : 2,
              [&](const gas::Case& problem) {
                (real() ? ExpectSameToRoundOff : ExpectSameBits)(
                    Simulation(device(), problem).Finish(), Simulation(*cpu, problem).Finish());
              });
}

TEST_P(GasCardTest, StreamedSlabsGiveTheBitsOfAResidentVolume) {
  const Shape volume = real() ? Shape{200, 150, 45} : Shape{12, 11, 13};
  ForEachKind({{3001, 1, 1}, {1, 25, 47}, volume}, real() ? 5 : 1, [&](const gas::Case& problem) {
    const auto cramped = Cramped(problem, 0.7);
    ASSERT_TRUE(Must(cramped->Needs(problem, {})).streamed);
    ExpectSameBits(Simulation(*cramped, problem).Finish(), Simulation(device(), problem).Finish());
  });
}

TEST_P(GasCardTest, StreamedAndResidentSlabsTradeWithThoseOfTheCpu) {
  const auto cpu = gas::NewCpuDevice();
  const gas::Case problem =
      Everything({12, 9, 28}, Precision::kDouble, EdgeType::kPeriodic, true, 2);
  const auto cramped = Cramped(problem, 0.6);
  ASSERT_TRUE(Must(cramped->Needs(problem, {gas::Layers{0, 20}})).streamed);
  Simulation chain(
      problem, std::make_unique<Chain>(problem, std::vector{cramped.get(), cpu.get(), &device()},
                                       std::vector<int64_t>{0, 20, 23, 28}));
  Simulation gathered(*cpu, problem);
  Must(gathered.volume->WriteState(0, chain.Finish().State()));
  gathered.clock = chain.clock;
  ExpectSameToRoundOff(gathered, Simulation(*cpu, problem).Finish());
}

// An emulated card has one multiprocessor, so a volume of this size is two launches' work.
TEST(GasLaunchTest, ALongStepIsCutIntoLaunchesAndCanStopBetweenThem) {
  const gas::Case problem =
      Everything({72, 60, 62}, Precision::kDouble, EdgeType::kInflow, true, 1);
  const auto cpu = gas::NewCpuDevice();
  const auto card = Must(OpenGas("emulated"));
  Simulation reference(*cpu, problem);
  Simulation run(*card, problem);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(run.volume->Try(1e-4, stop.get_token()).status()));
  EXPECT_EQ(Must(run.volume->Try(1e-4, {})).rate, Must(reference.volume->Try(1e-4, {})).rate);
  run.volume->Accept();
  reference.volume->Accept();
  ExpectSameBits(run, reference);
}

TEST_P(GasCardTest, RefusesLayersThatPassItsBudget) {
  const gas::Case problem = StillGas({100'000, 100'000, 10}, Precision::kFloat);
  EXPECT_TRUE(absl::IsResourceExhausted(device().Needs(problem, {}).status()));
  const absl::Status refusal = device().NewVolume(problem, {}, {}).status();
  EXPECT_TRUE(absl::IsResourceExhausted(refusal));
  EXPECT_TRUE(refusal.message().find("grid.cells") == 0) << refusal;
}

THEO_GAS_BACKENDS(GasCardTest, "emulated", "emulated_eager", "cuda");

using GasSlabTest = GasBackendTest;

TEST_P(GasSlabTest, SlabsGiveTheBitsOfTheWholeWhenTheirBoundsMove) {
  const int steps = GetParam() == "emulated" ? 1 : 10;
  ForEachKind({{12, 1, 1}, {7, 12, 1}, {6, 5, 12}}, steps, [&](gas::Case problem) {
    const std::vector devices{&device()};
    Simulation first(problem,
                     std::make_unique<Chain>(problem, devices, std::vector<int64_t>{0, 2, 5, 12}));
    const std::vector<std::byte> state = first.Finish().State();
    problem.max_steps *= 2;
    Simulation second(
        problem, std::make_unique<Chain>(problem, devices, std::vector<int64_t>{0, 8, 12}, state));
    second.clock = first.clock;
    ExpectSameBits(second.Finish(), Simulation(device(), problem).Finish());
  });
}

TEST_P(GasSlabTest, RefusesWhatIsNoSlab) {
  const gas::Case problem = StillGas({4, 4, 10}, Precision::kFloat);
  for (const gas::Layers layers : {gas::Layers{0, 1}, {1, 5}, {4, 9}, {6, 4}, {-2, 4}, {8, 12}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(device().Needs(problem, {layers}).status()));
  }
  EXPECT_TRUE(
      absl::IsInvalidArgument(device().NewVolume(problem, {gas::Layers{0, 5}}, {}).status()));
}

THEO_GAS_BACKENDS(GasSlabTest, "cpu", "emulated", "cuda");

}  // namespace
}  // namespace theo::testing
