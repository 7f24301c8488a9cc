// What a transform is, and those that most recipes use: resizes, crops, flips and conversion to tensors.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "headrace/batch.hpp"

namespace headrace::transforms {

struct Step;

/// An immutable, cheaply copied recipe that draws its parameters and records operations on images.
class Transform {
 public:
  /// The draws depend on `seed` alone, and are those of a batch's sample 0.
  [[nodiscard]] Image operator()(const Image& image, std::uint64_t seed) const;
  /// A sample's draws depend on `seed` and on its index, which counts from `first_index`. The frames of a
  /// clip share them.
  [[nodiscard]] Batch operator()(const Batch& batch, std::uint64_t seed, std::uint64_t first_index = 0) const;

 private:
  friend struct Step;
  explicit Transform(std::shared_ptr<const Step> step) noexcept : step_(std::move(step)) {}

  std::shared_ptr<const Step> step_;
};

struct Interpolation {
  Resampling filter = Resampling::Bilinear;
  /// Matters only after `to_tensor`, as in torchvision.
  bool antialias = true;
};

/// How an image goes on past its edges: with `fill`, its last pixel, or its mirror image without or with that
/// pixel.
enum class PaddingMode { Constant, Edge, Reflect, Symmetric };

struct RandomCropOptions {
  /// Pixels added at the left, top, right and bottom before the draw. Negative numbers cut.
  std::array<int, 4> padding = {};
  /// Pads an image that is still too small by what it lacks, on both sides.
  bool pad_if_needed = false;
  /// One value, or one per channel.
  std::vector<float> fill = {0};
  PaddingMode padding_mode = PaddingMode::Constant;
};

struct RandomResizedCropOptions {
  /// The least and greatest share of the image's area.
  std::array<double, 2> scale = {0.08, 1.0};
  /// The least and greatest width over height.
  std::array<double, 2> ratio = {3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = {};
};

/// Applies each transform in turn.
Transform compose(std::vector<Transform> transforms);

Transform resize(Size size, Interpolation interpolation = {});
/// Keeps the shape, and makes the shorter edge `length`, or less where the longer would pass `max_length`.
Transform resize_shorter_edge(int length, std::optional<int> max_length = std::nullopt,
                              Interpolation interpolation = {});
/// Keeps the shape, and makes the longer edge `length`.
Transform resize_longer_edge(int length, Interpolation interpolation = {});
/// Pads a smaller image with zeros.
Transform center_crop(Size size);
Transform random_crop(Size size, const RandomCropOptions& options = {});
/// Cuts out a rectangle of random area and shape, and scales it to `size`.
Transform random_resized_crop(Size size, const RandomResizedCropOptions& options = {});
Transform random_horizontal_flip(double probability = 0.5);
Transform random_vertical_flip(double probability = 0.5);

/// Makes a float32 tensor of a picture, dividing bytes by 255.
Transform to_tensor();
/// Makes a tensor of a picture, and keeps its values.
Transform pil_to_tensor();
/// Changes a tensor's type. With `scale`, bytes that become floats are multiplied by 1/255.
Transform to_dtype(DType dtype, bool scale = false);
/// Subtracts `mean` from a float tensor and divides by `deviation`. Each has one value, or one per channel.
Transform normalize(std::vector<float> mean, std::vector<float> deviation);

}  // namespace headrace::transforms
