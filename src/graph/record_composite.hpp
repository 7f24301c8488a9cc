// Recording images that are put together from several. Each function takes any type.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "headrace/image.hpp"

namespace headrace {

/// An image with one value for each channel. It takes one pixel of memory, whatever its size.
Image constant(Size size, const std::array<float, 4>& values, Mode mode, DType dtype);

/// Pillow's paste: `patch` with its corner at (x, y), clipped to the canvas. The last channel of `mask`, a
/// uint8 image of the patch's size, weighs the patch.
Image paste_at(const Image& canvas, const Image& patch, int x, int y, const std::optional<Image>& mask = {});

/// CutMix: takes `rect` from an image of the same size. What lies outside the image is left out of `rect`.
Image paste(const Image& image, const Image& other, Rect rect);

/// The channels of images of one size and type, one after another.
Image join_channels(std::span<const Image> images, std::optional<Mode> mode = {});

}  // namespace headrace
