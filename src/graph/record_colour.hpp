// Recording changes of colour, blurs and mixes. Unless stated, each takes uint8 L, LA, RGB or RGBA, keeps
// alpha, and gives Pillow's bytes.
#pragma once

#include <array>
#include <span>

#include "headrace/image.hpp"

namespace headrace {

// ImageEnhance. A factor of 1 changes nothing.
Image adjust_brightness(const Image& image, double factor);
Image adjust_contrast(const Image& image, double factor);
Image adjust_saturation(const Image& image, double factor);
Image adjust_sharpness(const Image& image, double factor);
/// Adds `shift`, modulo 256, to the hue. Grey images stay as they are.
Image shift_hue(const Image& image, int shift);

// ImageOps.
Image invert(const Image& image);
Image posterize(const Image& image, int bits);
Image solarize(const Image& image, double threshold);
Image autocontrast(const Image& image);
Image equalize(const Image& image);

/// Image.point, with a table of 256x1 whose mode and type the result takes. One channel may look up several.
Image look_up(const Image& image, const Image& table);
/// Picks channels of an image of any type. The mode stays if their number does.
Image permute_channels(const Image& image, std::span<const int> order);

/// ImageFilter.BoxBlur and GaussianBlur, which blur alpha too and take CMYK.
Image box_blur(const Image& image, double radius_x, double radius_y, int passes = 1);
Image box_gaussian_blur(const Image& image, double sigma_x, double sigma_y);
/// torchvision's Gaussian blur of any type, with odd kernel sizes. It sums in another order, so bytes may
/// differ by 1.
Image gaussian_blur(const Image& image, Size kernel, double sigma_x, double sigma_y);

// These take any type. What lies outside the image is left out of `rect`.
Image erase(const Image& image, Rect rect, const std::array<float, 4>& fill);
Image erase_with_noise(const Image& image, Rect rect, std::uint64_t seed);
Image add_noise(const Image& image, double mean, double sigma, bool clip, std::uint64_t seed);

/// weight * image + (1 - weight) * other, for floats.
Image mix(const Image& image, const Image& other, double weight);

}  // namespace headrace
