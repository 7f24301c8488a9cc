// Recording the point steps of which CV-CUDA's operators are made.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/channels.hpp"

namespace headrace {

/// scale x + offset in float32, as uint8 (saturated, and by default with ties to even) or float32.
Image scale_and_shift(const Image& image, std::array<float, 4> scale, std::array<float, 4> offset, DType to,
                      Rounding rounding = Rounding::Nearest);

/// An image with a channel for each row, which holds a weight for each of the input's channels and an offset.
Image combine_channels(const Image& image, std::span<const std::vector<float>> rows, DType to);

}  // namespace headrace
