#include "ops/projection.hpp"

#include <algorithm>

namespace headrace {

Matrix inverted(const Matrix& matrix) {
  const auto at = [&](std::size_t row, std::size_t column) { return matrix[row % 3 * 3 + column % 3]; };
  Matrix result{};
  for (std::size_t i = 0; i < result.size(); ++i) {
    const std::size_t row = i % 3;
    const std::size_t column = i / 3;
    result[i] =
        at(row + 1, column + 1) * at(row + 2, column + 2) - at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  const double determinant = matrix[0] * result[0] + matrix[1] * result[3] + matrix[2] * result[6];
  for (double& value : result) value /= determinant;
  return result;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result{};
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (std::size_t k = 0; k < 3; ++k) result[i] += a[i / 3 * 3 + k] * b[k * 3 + i % 3];
  }
  return result;
}

Rect projected_reach(const Matrix& inverse, Rect wanted, double margin, double precision) {
  constexpr double kFar = kMaxCoordinate;
  const Rect everywhere = grown({}, kMaxCoordinate, kMaxCoordinate);
  // For each row of the matrix: its value at the four corners, and how far rounding may move that.
  double values[3][4];
  double errors[3];
  for (std::size_t row = 0; row < 3; ++row) {
    const double* m = &inverse[3 * row];
    for (int corner = 0; corner < 4; ++corner) {
      const double x = corner % 2 == 0 ? wanted.x + 0.5 : right(wanted) - 0.5;
      const double y = corner / 2 == 0 ? wanted.y + 0.5 : bottom(wanted) - 0.5;
      values[row][corner] = m[0] * x + m[1] * y + m[2];
    }
    errors[row] =
        precision * (std::abs(m[0]) * right(wanted) + std::abs(m[1]) * bottom(wanted) + std::abs(m[2]));
  }
  // The corners bound the rest only if the horizon, where the divisor is zero, does not pass between them.
  const auto [least, most] = std::minmax_element(values[2], values[2] + 4);
  const double divisor = std::max(*least, -*most) - errors[2];
  if (!(divisor > 0)) return everywhere;

  int edges[2][2];
  for (int axis = 0; axis < 2; ++axis) {
    for (int corner = 0; corner < 4; ++corner) values[axis][corner] /= values[2][corner];
    const auto [low, high] = std::minmax_element(values[axis], values[axis] + 4);
    const double reach = margin + (errors[axis] + std::max(*high, -*low) * errors[2]) / divisor;
    if (!std::isfinite(reach)) return everywhere;
    edges[axis][0] = static_cast<int>(std::clamp(std::floor(*low - reach), -kFar, kFar));
    edges[axis][1] = static_cast<int>(std::clamp(std::floor(*high + reach), -kFar, kFar)) + 1;
  }
  return from_edges(edges[0][0], edges[1][0], edges[0][1], edges[1][1]);
}

}  // namespace headrace
