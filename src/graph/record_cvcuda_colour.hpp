// Recording the point steps of which CV-CUDA's operators are made.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/channels.hpp"

namespace headrace {

/// The type that users see, which may be a carried one.
DType element_type(const Image& image);

/// The image whose elements of `dtype` have the bits of `bits`.
Image from_bits(const Image& bits, DType dtype);

/// scale x + offset, as any type. Integers are by default saturated, with ties to even. The arithmetic is
/// float32 among uint8 and the floats, and float64 for the other integers.
Image scale_and_shift(const Image& image, std::array<double, 4> scale, std::array<double, 4> offset, DType to,
                      Rounding rounding = Rounding::Nearest);

Image converted(const Image& image, DType to);

/// The image if it is uint8, which like float32 is taken by all of CV-CUDA's arithmetic, and else as float32.
Image as_plain_type(const Image& image);

/// An image with a channel for each row, which holds a weight for each of the input's channels and an offset.
Image combine_channels(const Image& image, std::span<const std::vector<float>> rows, DType to);

}  // namespace headrace
