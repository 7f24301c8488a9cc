// Recording what torchvision does to images and Pillow's methods do not cover.
#pragma once

#include <array>
#include <span>

#include "headrace/image.hpp"
#include "ops/border.hpp"

namespace headrace {

/// Cuts `rect` out of the image as if it went on for ever by the rule `border`.
Image crop_padded(const Image& image, Rect rect, Border border, const std::array<float, 4>& fill);

/// torch's bilinear resize with antialias=False.
Image resize_without_antialias(const Image& image, Size size);

/// torch's antialiased resize of bytes: Pillow's, but always across first, and with coarser weights.
Image resize_bytes_like_torch(const Image& image, Size size, Resampling filter);

/// torch's "nearest" resize, or its "nearest-exact".
Image resize_like_torch_nearest(const Image& image, Size size, bool exact);

/// torchvision's affine warp of a tensor. `matrix` maps the result to the image, each measured from its
/// middle.
Image sample_grid_affine(const Image& image, Size size, const std::array<double, 6>& matrix, bool bilinear,
                         const std::optional<Colour>& fill);

/// torchvision's perspective warp of a tensor, with the coefficients that Image::perspective takes.
Image sample_grid_perspective(const Image& image, const std::array<double, 8>& coefficients, bool bilinear,
                              const std::optional<Colour>& fill);

/// Changes what the image stands for in Python, and no pixel.
Image as_form(const Image& image, Form form);

/// Changes the type and keeps the values, rounding floats to nearest even. Floats cannot become integers.
Image cast(const Image& image, DType dtype);

/// Multiplies a float image by `factor`, rounding to its type.
Image multiply(const Image& image, float factor);

/// Subtracts, then divides, rounding to the float image's type after each. Each has one value, or one per
/// channel.
Image normalize(const Image& image, std::span<const float> mean, std::span<const float> deviation);

}  // namespace headrace
