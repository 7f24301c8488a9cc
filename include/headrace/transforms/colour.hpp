// Transforms that change colours, blur, add noise and erase. Boxes, masks and keypoints stay as they are.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "headrace/transforms/basic.hpp"

namespace headrace::transforms {

/// The least and greatest value of a uniform draw.
using Interval = std::array<double, 2>;

/// The factors to draw. Those without an interval are left out.
struct ColorJitterOptions {
  std::optional<Interval> brightness = std::nullopt;
  std::optional<Interval> contrast = std::nullopt;
  std::optional<Interval> saturation = std::nullopt;
  /// In turns, from -0.5 to 0.5.
  std::optional<Interval> hue = std::nullopt;
};

struct PhotometricDistortOptions {
  Interval brightness = {0.875, 1.125};
  Interval contrast = {0.5, 1.5};
  Interval saturation = {0.5, 1.5};
  Interval hue = {-0.05, 0.05};
  /// Of each change, and of shuffling the channels.
  double probability = 0.5;
};

struct RandomErasingOptions {
  double probability = 0.5;
  /// The share of the image's area.
  Interval scale = {0.02, 0.33};
  /// Height over width.
  Interval ratio = {0.3, 3.3};
  /// One value, one per channel, or none for standard normal noise.
  std::vector<float> value = {0};
};

/// Changes brightness, contrast, saturation and hue, in a random order.
Transform color_jitter(const ColorJitterOptions& options);
/// The colour changes of SSD.
Transform random_photometric_distort(const PhotometricDistortOptions& options = {});

/// Makes 1 or 3 channels of grey.
Transform grayscale(int channels = 1);
/// Keeps the number of channels.
Transform random_grayscale(double probability = 0.1);
Transform to_rgb();
Transform random_channel_permutation();

Transform random_invert(double probability = 0.5);
/// Keeps the highest `bits` of each byte.
Transform random_posterize(int bits, double probability = 0.5);
/// Inverts the bytes from `threshold` on.
Transform random_solarize(double threshold, double probability = 0.5);
Transform random_autocontrast(double probability = 0.5);
Transform random_equalize(double probability = 0.5);
Transform random_adjust_sharpness(double factor, double probability = 0.5);

/// The kernel's sides are odd. Bytes may differ from torchvision's by 1.
Transform random_gaussian_blur(Size kernel, Interval sigma = {0.1, 2.0});
/// Adds normal noise to a tensor, on the scale where white is 1.
Transform gaussian_noise(double mean = 0, double sigma = 0.1, bool clip = true);
Transform random_erasing(const RandomErasingOptions& options = {});

}  // namespace headrace::transforms
