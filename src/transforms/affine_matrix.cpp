#include "transforms/affine_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "ops/format.hpp"

namespace headrace::transforms {
namespace {

/// A turn after a shear along each axis. Its determinant is 1.
std::array<double, 4> turn_and_shear(const AffineMove& move) {
  constexpr double kDegree = std::numbers::pi / 180;
  const double turn = move.angle * kDegree;
  const double slope = std::tan(move.shear[0] * kDegree);
  const double lean = move.shear[1] * kDegree;
  const double xx = std::cos(turn - lean) / std::cos(lean);
  const double yx = std::sin(turn - lean) / std::cos(lean);
  return {xx, -(xx * slope + std::sin(turn)), yx, std::cos(turn) - yx * slope};
}

/// The map with this linear part that takes `from` to `to`.
AffineMatrix anchored(const std::array<double, 4>& linear, Point from, Point to) {
  const auto [xx, xy, yx, yy] = linear;
  return {xx, xy, to[0] - xx * from[0] - xy * from[1], yx, yy, to[1] - yx * from[0] - yy * from[1]};
}

Point shifted_center(const AffineMove& move, Point center) {
  return {center[0] + move.translate[0], center[1] + move.translate[1]};
}

}  // namespace

AffineMatrix forward_matrix(const AffineMove& move, Point center) {
  std::array<double, 4> linear = turn_and_shear(move);
  for (double& entry : linear) entry *= move.scale;
  return anchored(linear, center, shifted_center(move, center));
}

AffineMatrix inverse_matrix(const AffineMove& move, Point center) {
  const auto [xx, xy, yx, yy] = turn_and_shear(move);
  std::array<double, 4> linear{yy, -xy, -yx, xx};
  for (double& entry : linear) entry /= move.scale;
  return anchored(linear, shifted_center(move, center), center);
}

template <class Float>
double row_times(const double* row, Point point) {
  const auto as_float = [](double value) { return static_cast<Float>(value); };
  return as_float(point[0]) * as_float(row[0]) + as_float(point[1]) * as_float(row[1]) + as_float(row[2]);
}

template double row_times<float>(const double*, Point);
template double row_times<double>(const double*, Point);

Size expanded_size(const AffineMatrix& inverse, Size size) {
  const Point half = middle_of(size);
  const auto extent = [&](std::size_t axis) {
    const auto edge = [&](double x, double y) {
      const float place = static_cast<float>(row_times<float>(&inverse.at(3 * axis), {x, y})) +
                          static_cast<float>(half.at(axis));
      // Four decimals are kept, so that a rounding error does not add a row.
      return std::trunc(place * 1e4F) * 1e-4F;
    };
    const auto [x, y] = half;
    const auto [low, high] = std::minmax({edge(-x, -y), edge(-x, y), edge(x, y), edge(x, -y)});
    return static_cast<int>(std::fmin(std::ceil(high) - std::floor(low), float{kMaxCoordinate} * 2));
  };
  return {extent(0), extent(1)};
}

std::optional<Homography> homography_between(const std::array<Point, 4>& from,
                                             const std::array<Point, 4>& to) {
  // Gauss-Jordan elimination, in the widest type so that the last bit of a float32 is safe.
  constexpr std::size_t kUnknowns = 8;
  constexpr long double kNoPivot = 1e-9L;
  constexpr long double kNoise = 1e-13L;
  std::array<std::array<long double, kUnknowns + 1>, kUnknowns> rows{};
  for (std::size_t i = 0; i < from.size(); ++i) {
    const auto [x, y] = from.at(i);
    const auto [u, v] = to.at(i);
    rows.at(2 * i) = {x, y, 1, 0, 0, 0, -u * x, -u * y, u};
    rows.at(2 * i + 1) = {0, 0, 0, x, y, 1, -v * x, -v * y, v};
  }
  for (std::size_t column = 0; column < kUnknowns; ++column) {
    auto& pivot = rows.at(column);
    for (std::size_t below = column + 1; below < kUnknowns; ++below) {
      if (std::abs(rows.at(below).at(column)) > std::abs(pivot.at(column))) pivot.swap(rows.at(below));
    }
    if (!(std::abs(pivot.at(column)) > kNoPivot)) return std::nullopt;
    for (auto& row : rows) {
      if (&row == &pivot) continue;
      const long double factor = row.at(column) / pivot.at(column);
      for (std::size_t k = column; k <= kUnknowns; ++k) row.at(k) -= factor * pivot.at(k);
    }
  }
  Homography map{};
  for (std::size_t i = 0; i < kUnknowns; ++i) {
    // A coefficient that is zero but for rounding errors must be exactly zero. Otherwise Pillow's truncation
    // would darken unmoved pixels by one level.
    const long double entry = rows.at(i).back() / rows.at(i).at(i);
    map.at(i) = std::abs(entry) < kNoise ? 0 : static_cast<float>(entry);
  }
  return map;
}

std::optional<Homography> inverse_of(const Homography& map) {
  const auto [a, b, c, d, e, f, g, h] = map;
  const double last = a * e - b * d;
  if (last == 0) return std::nullopt;
  Homography adjugate{e - f * h, c * h - b,     b * f - c * e, f * g - d,
                      a - c * g, c * d - a * f, d * h - e * g, b * g - a * h};
  for (double& entry : adjugate) entry /= last;
  return adjugate;
}

}  // namespace headrace::transforms
