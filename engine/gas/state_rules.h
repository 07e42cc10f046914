// What a state must be, for a case's own states and for each cell of its fields.
#pragma once

#include "engine/gas/case.h"

namespace theo::gas {

// Each returns null, or words such as "must be from 0 to 1".
const char* ValueComplaint(Field field, double value, Precision precision);

// Of the pressure, in a state whose values are each in order.
const char* EnergyComplaint(const State& state, Precision precision);

}  // namespace theo::gas
