// One pass of a separable filter, with vectors where the pixels are bytes.
#pragma once

#include "plan/plan.hpp"

namespace headrace::cpu {

void resample(const ResampleWork& work, Rect region, const View& input, const Store& store);

}  // namespace headrace::cpu
