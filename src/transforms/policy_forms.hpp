// The policies with a fill for each role, as Python's arguments allow.
#pragma once

#include "headrace/transforms/policies.hpp"
#include "transforms/geometry.hpp"

namespace headrace::transforms {

struct PolicyForm {
  Resampling filter;
  PerRole<Fill> fill;
};

Transform rand_augment(int count, int magnitude, int bins, PolicyForm form);
Transform trivial_augment_wide(int bins, PolicyForm form);
Transform auto_augment(AutoAugmentPolicy policy, PolicyForm form);

}  // namespace headrace::transforms
