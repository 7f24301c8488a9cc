// The draw that torchvision's and timm's RandomErasing share.
#pragma once

#include <optional>

#include "core/random.hpp"
#include "headrace/transforms/colour.hpp"

namespace headrace::transforms {

/// Tries ten areas and shapes for a rectangle that is smaller than the image both ways.
std::optional<Rect> draw_patch(Random& random, Size size, Interval scale, Interval ratio);

void check_erasing(const RandomErasingOptions& options);

}  // namespace headrace::transforms
