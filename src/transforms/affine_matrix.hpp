// The matrices of torchvision's warps. The order of the operations shows in the pixels.
#pragma once

#include <array>
#include <optional>

#include "headrace/geometry.hpp"

namespace headrace::transforms {

using Point = std::array<double, 2>;
/// Two rows that map (x, y, 1).
using AffineMatrix = std::array<double, 6>;
/// Three rows that map (x, y, 1), without the last entry, which is 1.
using Homography = std::array<double, 8>;

/// The arguments of torchvision's `affine`. Angles are in degrees, clockwise.
struct AffineMove {
  double angle = 0;
  Point translate = {};
  double scale = 1;
  Point shear = {};
  /// By default the middle of the image.
  std::optional<Point> center = std::nullopt;
};

inline Point middle_of(Size size) { return {size.width * 0.5, size.height * 0.5}; }

/// Where `move` takes a point, with `center` in place of its own.
AffineMatrix forward_matrix(const AffineMove& move, Point center);
/// Where a point of the result comes from.
AffineMatrix inverse_matrix(const AffineMove& move, Point center);

/// One row of a matrix applied to a point, rounding each step to `Float`.
template <class Float>
double row_times(const double* row, Point point);

/// The size that torchvision gives a tensor, or a canvas, when it expands.
Size expanded_size(const AffineMatrix& inverse, Size size);

/// The map that takes each of `from` to its place in `to`, rounded to float32. Three points in a line have
/// none.
std::optional<Homography> homography_between(const std::array<Point, 4>& from,
                                             const std::array<Point, 4>& to);
std::optional<Homography> inverse_of(const Homography& map);

}  // namespace headrace::transforms
