// The columns of a request and of its answer, owned.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/pricing/solve/batcher.h"
#include "tests/support/cases.h"
#include "theo/engine.h"

namespace theo::testing {

inline constexpr Columns kPriceOnly = {};
inline constexpr Columns kGridGreeks = {true, true, true, true};
inline constexpr Columns kAllColumns = {true, true, true, true, true, true};

struct Result : Values {
  OptionStatus status{};
  double price_error = NAN;
  double smart_delta = NAN;

  bool ok() const { return status == OptionStatus::kOk; }
};

Result ResultAt(const Valuations& valuations, size_t index);

class Chain {
 public:
  // The options take the first one's dividends and curves.
  explicit Chain(std::span<const Option> options, const Settings& settings = {},
                 const Columns& columns = kPriceOnly);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  // Each makes it another kind of request, and comes before the first call of out(). Implied vols
  // come back as prices.
  void Imply(std::span<const double> quotes, std::span<const double> start_vols = {}) {
    quotes_ = quotes;
    start_vols_ = start_vols;
  }
  void Shift(const Ladder& ladder) { ladder_ = ladder; }

  void Slope(std::span<const double> vol_slopes) { request_.vol_slopes = vol_slopes; }
  void Name(std::string underlying) { request_.market.underlying = std::move(underlying); }

  Market& market() { return request_.market; }

  const PriceRequest& request() const { return request_; }
  ChainInputs inputs() const { return {.request = request_, .columns = columns_}; }
  const Valuations& out();
  Result result(size_t index) const { return ResultAt(out_->view(), index); }

  absl::StatusOr<Submission> SubmitTo(Engine& engine);

  // For what tests or times the engine's parts. Only for prices.
  pricing::Batcher NewBatcher();

 private:
  std::vector<OptionType> types_;
  std::vector<ExerciseStyle> styles_;
  std::array<std::vector<double>, 6> inputs_;
  PriceRequest request_;
  Columns columns_;
  std::span<const double> quotes_;
  std::span<const double> start_vols_;
  std::optional<Ladder> ladder_;
  std::optional<OwnedValuations> out_;
};

}  // namespace theo::testing
