// The changes of colour that transforms are made of, and the images that each is recorded for.
#pragma once

#include <string_view>
#include <vector>

#include "headrace/transforms.hpp"
#include "transforms/sample.hpp"

namespace headrace::transforms {

enum class Adjustment {
  Brightness,
  Contrast,
  Saturation,
  Sharpness,
  Hue,
  Invert,
  Posterize,
  Solarize,
  Autocontrast,
  Equalize
};

/// `amount` is torchvision's factor, number of bits or threshold.
Image adjusted(const Image& image, Adjustment adjustment, double amount);
/// Leaves boxes, masks and keypoints alone, and the tensors that torchvision returns as they are.
Item adjusted(const Item& item, Adjustment adjustment, double amount);

enum class Pixels {
  /// uint8 L or RGB.
  Plain,
  /// uint8 L or RGB, and pictures with alpha.
  WithAlpha,
  /// Any type, in L, LA, RGB or RGBA.
  Channels,
};

/// Throws Unrecordable unless every image has such pixels. Call it before drawing: torchvision draws again
/// when it takes over, which would skew the odds if only some outcomes went there.
void require_pixels(std::string_view transform, const Sample& sample, Pixels pixels);

/// Also refuses boxes, masks and keypoints, which torchvision's policies do not move.
void require_policy_input(std::string_view transform, const Sample& sample);

/// Replaces each image with `function(image)`, and leaves boxes, masks and keypoints alone.
template <class Function>
void map_images(Sample& sample, const Function& function) {
  sample.map([&](const Item& item) { return item.is_image() ? item.with(function(item.image)) : item; });
}

/// The number of channels that all images must have for `transform` to draw.
int shared_channels(std::string_view transform, const Sample& sample);

// torchvision's functions, which draw nothing.
Transform adjust_images(std::string_view name, Adjustment adjustment, double amount);
Transform permute_images(std::vector<int> order);
Transform blur_images(Size kernel, double sigma_x, double sigma_y);
Transform erase_images(Rect rect, std::vector<float> value);

}  // namespace headrace::transforms
