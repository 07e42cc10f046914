// The columns of a request and of its answer, owned.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/pricing/job.h"
#include "tests/support/cases.h"

namespace theo::testing {

inline constexpr pricing::Columns kPriceOnly = {};
inline constexpr pricing::Columns kGridGreeks = {true, true, true, true};
inline constexpr pricing::Columns kAllColumns = {true, true, true, true, true, true};

struct Result : Values {
  numerics::OptionStatus status{};

  bool ok() const { return status == numerics::OptionStatus::kOk; }
};

class Chain {
 public:
  // The options take the first one's dividends and curves.
  explicit Chain(std::span<const Option> options, const pricing::Settings& settings = {},
                 const pricing::Columns& columns = kPriceOnly);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  // May be changed before out() is first called.
  pricing::Request& request() { return request_; }

  const pricing::Valuations& out();
  pricing::Job NewJob(pricing::SolvedChain* keep = nullptr) { return {request_, out(), keep}; }
  Result result(size_t index) const;

 private:
  std::vector<int32_t> types_;
  std::vector<int32_t> styles_;
  std::array<std::vector<double>, 6> inputs_;
  std::vector<int32_t> statuses_;
  std::array<std::vector<double>, 6> outputs_;
  pricing::Request request_;
  pricing::Valuations out_;
};

}  // namespace theo::testing
