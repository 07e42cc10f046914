// A solved chain, from which its values at nearby spots are read off without a solve.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/cpu/interpolate.h"
#include "engine/numerics/problem.h"
#include "engine/pricing/job.h"
#include "engine/pricing/request.h"

namespace theo::cpu {

class ChainSlices {
 public:
  // From a finished job, which had one spot for all its options and did not use Method::kPaper.
  ChainSlices(const pricing::Request& request, pricing::SolvedChain solved,
              std::span<const int32_t> statuses);

  // How far the spot is from that of the solve, as a share of the band in which the error bar
  // holds. ReadOff needs it to be at most 1.
  double Drift(double spot) const;

  void ReadOff(double spot, const pricing::Valuations& out);

 private:
  void Describe(size_t index);

  double spot_;
  double band_ = 1;  // In log-spot.
  pricing::Columns columns_;
  std::vector<numerics::Event> events_;
  std::vector<int32_t> statuses_;
  pricing::SolvedChain solved_;
  SliceTable table_;
  std::vector<int> analytic_;  // Problems with no slice, which are cheap to price afresh.
};

}  // namespace theo::cpu
