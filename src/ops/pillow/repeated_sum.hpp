// Adding a step again and again, with every rounding error, but without taking every step.
#pragma once

#include <cmath>

#include "core/portable.hpp"

namespace headrace {

/// The result of `count` times `value += step`.
///
/// Between two powers of two, doubles are evenly spaced, so each addition adds the same rounded step. Only
/// the first may differ, by breaking a tie. So we take two steps, and then leap to just before the next
/// power.
HR_SHARED double repeated_sum(double value, double step, int count) {
  const auto sign_and_exponent = [](double number) { return same_bits<std::uint64_t>(number) >> 52; };
  while (count >= 2) {
    const double start = value;
    const double first = start + step;
    value = first + step;
    count -= 2;
    if (value == first) return value;
    if (sign_and_exponent(start) != sign_and_exponent(value)) continue;
    const double stride = value - first;
    const auto power = same_bits<double>(sign_and_exponent(value) << 52);
    const double edge = (stride > 0) == (value > 0) ? 2 * power : power;
    const double leap = fmin(fmax(floor((edge - value) / stride) - 1, 0.0), static_cast<double>(count));
    value += leap * stride;
    count -= static_cast<int>(leap);
  }
  return count == 1 ? value + step : value;
}

}  // namespace headrace
