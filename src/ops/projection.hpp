// What a warp's matrix, from the result to the input, tells the planner and the user.
#pragma once

#include <cmath>

#include "ops/kinds.hpp"

namespace headrace {

/// The matrix that starts with `count` coefficients, and ends as the identity does.
template <class Number>
Matrix completed(const Number* coefficients, std::size_t count) {
  Matrix result = kIdentity;
  std::copy_n(coefficients, count, result.begin());
  return result;
}

/// Not finite where the matrix has no inverse.
Matrix inverted(const Matrix& matrix);
Matrix product(const Matrix& a, const Matrix& b);

/// The pixels, inside the input or not, within `margin` of where `inverse` sends the centres of `wanted`.
/// `precision` is the relative error of the arithmetic that will find those places.
Rect projected_reach(const Matrix& inverse, Rect wanted, double margin, double precision);

/// As projected_reach(), but only the pixels that are inside the input.
inline Rect projected_region(const Matrix& inverse, Rect wanted, Size in, double margin, double precision) {
  return intersection(projected_reach(inverse, wanted, margin, precision), whole(in));
}

template <class Number, std::size_t Count>
void require_finite(std::string_view operation, const Number (&coefficients)[Count]) {
  for (const Number value : coefficients) {
    if (!std::isfinite(value))
      refuse("{}: the coefficients are ({}), but must be finite", operation, listed(coefficients));
  }
}

}  // namespace headrace
