// How an amendment changes a registration. The daemon applies it, and a client repeats it to know
// what to register after a lost connection. tests/data/rules/amendments.txt ties Python to it.
#pragma once

#include <vector>

#include "theo/v1/subscription.pb.h"

namespace theo::internal {

// Takes the amendment's contents. It checks nothing: an entry of option_vols with no place is left
// out.
void Fold(v1::Amendment& amendment, v1::Registration& inputs);

// Whether it brings a list of contracts.
bool HasContracts(const v1::ChainUpdate& update);

// Its futures, or else its spot.
std::vector<double> SpotsOf(const v1::Registration& inputs);

}  // namespace theo::internal
