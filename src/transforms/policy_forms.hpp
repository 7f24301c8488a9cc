// The policies with a fill for each role, as Python's arguments allow.
#pragma once

#include "headrace/transforms/policies.hpp"
#include "transforms/moves.hpp"

namespace headrace::transforms {

Transform rand_augment(int count, int magnitude, int bins, Resampling filter, PerRole<Fill> fill);
Transform trivial_augment_wide(int bins, Resampling filter, PerRole<Fill> fill);
Transform auto_augment(AutoAugmentPolicy policy, Resampling filter, PerRole<Fill> fill);

}  // namespace headrace::transforms
