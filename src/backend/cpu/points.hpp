// Point steps on the host.
#pragma once

#include "plan/plan.hpp"

namespace headrace::cpu {

/// Applies `steps` to each pixel of `region`.
void run_points(std::span<const Step> steps, Rect region, const View& input, const Store& store);

}  // namespace headrace::cpu
