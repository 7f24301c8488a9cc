// What the parts of `_core.transforms` share.
#pragma once

#include "bindings/bindings.hpp"
#include "transforms/sample.hpp"

namespace headrace::bindings {

namespace tr = transforms;

void bind_geometry_transforms(nb::module_& module);
void bind_colour_transforms(nb::module_& module);
void bind_policy_transforms(nb::module_& module);

/// torchvision's order.
using HeightWidth = std::array<int, 2>;
inline Size from_pair(HeightWidth size) { return {size[1], size[0]}; }

/// A sample that has its draws, but no items yet.
inline tr::Sample draws_at(std::uint64_t position, std::uint64_t index, tr::Trace* trace) {
  return {.items = {}, .position = position, .index = index, .trace = trace};
}

}  // namespace headrace::bindings
