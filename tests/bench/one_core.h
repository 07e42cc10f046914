#pragma once

#include "engine/cpu/tiled_batch.h"
#include "tests/support/chain.h"

namespace theo::bench {

// Prices chains on the calling thread alone, from their columns to their results.
class OneCore {
 public:
  void Price(testing::Chain& chain) {
    for (pricing::Job job = chain.NewJob(); !job.done(); job.Collect(batch_)) {
      batch_.Clear();
      job.Fill(batch_, numerics::kInfinity);
      tiles_.Reset(batch_);
      for (size_t group = 0; group < tiles_.group_count(); ++group) tiles_.SolveGroup(group);
    }
  }

 private:
  pricing::Batch batch_;
  cpu::TiledBatch tiles_;
};

}  // namespace theo::bench
