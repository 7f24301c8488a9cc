// The geometric changes that transforms are made of. Each knows what it means for every role.
#pragma once

#include <string_view>
#include <vector>

#include "headrace/transforms.hpp"
#include "transforms/sample.hpp"

namespace headrace::transforms {

/// One value, or one per channel.
using Fill = std::vector<float>;

Item cropped(const Item& item, Rect rect);
/// Cuts out `rect`, which may overhang.
Item cropped(std::string_view transform, const Item& item, Rect rect, PaddingMode mode, const Fill& fill);
Item resized(std::string_view transform, const Item& item, Size size, Interpolation interpolation);
Item transposed(const Item& item, Transpose method);

}  // namespace headrace::transforms
