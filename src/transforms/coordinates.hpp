// Boxes and keypoints, with torchvision's arithmetic for their type.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transforms/affine_matrix.hpp"

namespace headrace::transforms {

/// Pixels at the left, top, right and bottom.
using Sides = std::array<int, 4>;

/// Coordinates on a canvas. A target that has no arithmetic here, such as rotated boxes, is `deferred`: it
/// has no values, and keeps the calls that Python then asks of torchvision.
struct Coordinates {
  struct Call {
    std::string_view function;
    std::vector<double> numbers = {};
    std::string word = {};
    std::vector<float> fill = {};
  };

  Size canvas;
  /// Four for each box, or two for each keypoint.
  std::vector<double> values;
  /// float32, float64, int32 or int64.
  std::string dtype;
  /// XYXY, XYWH or CXCYWH. Keypoints have none.
  std::string format;
  bool clamps = true;
  bool deferred = false;
  std::vector<Call> calls = {};

  void flip(bool horizontally);
  void crop(Rect rect);
  void pad(std::string_view transform, const Sides& sides, std::string_view mode,
           const std::vector<float>& fill);
  void resize(Size size);
  void affine(const AffineMove& move, const std::vector<float>& fill);
  /// Turns anticlockwise.
  void rotate(double angle, bool expand, std::optional<Point> center, const std::vector<float>& fill);
  void perspective(std::string_view transform, const Homography& inverse, const std::vector<float>& fill);
  void cast(std::string_view name);
  /// With `direct`, floats go between XYWH and CXCYWH without their corners, and so keep their lengths.
  void convert(std::string_view name, bool direct);
  /// `mode` is "auto" for the boxes' own, "soft" or "hard".
  void clamp(std::string_view mode);

  /// The edges of each box.
  std::vector<Box> edges() const;
  /// Whether each box lies on the canvas, and is large enough.
  std::vector<bool> valid(double min_size, double min_area) const;
};

}  // namespace headrace::transforms
