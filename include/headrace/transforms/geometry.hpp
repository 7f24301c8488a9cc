// Transforms that pad, warp, or draw a size. Each `fill` has one value, or one per channel.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "headrace/transforms/basic.hpp"

namespace headrace::transforms {

struct RandomRotationOptions {
  Resampling filter = Resampling::Nearest;
  /// Makes the result large enough for the whole image.
  bool expand = false;
  /// By default the middle of the image.
  std::optional<std::array<double, 2>> center = std::nullopt;
  std::vector<float> fill = {0};
};

/// Each pair but `translate` and `center` is the least and greatest value.
struct RandomAffineOptions {
  /// Clockwise.
  std::array<double, 2> degrees = {};
  /// The greatest shift, as a share of the width and of the height.
  std::array<double, 2> translate = {};
  std::array<double, 2> scale = {1, 1};
  std::array<double, 2> shear_x = {};
  std::array<double, 2> shear_y = {};
  Resampling filter = Resampling::Nearest;
  std::optional<std::array<double, 2>> center = std::nullopt;
  std::vector<float> fill = {0};
};

struct RandomPerspectiveOptions {
  /// How far a corner may move inwards, as a share of half the image.
  double distortion = 0.5;
  double probability = 0.5;
  Resampling filter = Resampling::Bilinear;
  std::vector<float> fill = {0};
};

struct RandomZoomOutOptions {
  /// The least and greatest side of the canvas, as a multiple of the image's.
  std::array<double, 2> side_range = {1, 4};
  double probability = 0.5;
  std::vector<float> fill = {0};
};

/// Adds pixels at the left, top, right and bottom. Negative numbers cut.
Transform pad(std::array<int, 4> padding, PaddingMode mode = PaddingMode::Constant,
              const std::vector<float>& fill = {0});
/// Puts the image at a random place on a larger canvas.
Transform random_zoom_out(const RandomZoomOutOptions& options = {});

/// Turns anticlockwise, by an angle between the two `degrees`.
Transform random_rotation(std::array<double, 2> degrees, const RandomRotationOptions& options = {});
Transform random_affine(const RandomAffineOptions& options);
Transform random_perspective(const RandomPerspectiveOptions& options = {});

/// Makes the shorter edge at least `min_length`, and less than `max_length`.
Transform random_resize(int min_length, int max_length, Interpolation interpolation = {});
/// Makes the shorter edge one of `lengths`, or less where the longer would pass `max_length`.
Transform random_shortest_size(std::vector<int> lengths, std::optional<int> max_length = std::nullopt,
                               Interpolation interpolation = {});
/// Scales to fit in `target`, and then by a factor in `scale_range`.
Transform scale_jitter(Size target, std::array<double, 2> scale_range = {0.1, 2.0},
                       Interpolation interpolation = {});

}  // namespace headrace::transforms
