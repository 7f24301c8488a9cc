// Lengths in pixels: their limits, and Python's ways of making them whole.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/errors.hpp"
#include "transforms/marks.hpp"

namespace headrace::transforms {

/// Keeps the sum of an edge, its padding and a crop within an int.
constexpr int kMaxLength = 1 << 28;

inline void check_length(std::string_view transform, std::string_view argument, int length) {
  if (length < 1 || length > kMaxLength) {
    refuse("{}: {} is {}; it must be from 1 to {}", transform, argument, length, kMaxLength);
  }
}

inline void check_sides(std::string_view transform, Size size) {
  check_length(transform, "the height in size", size.height);
  check_length(transform, "the width in size", size.width);
}

inline void check_padding(std::string_view transform, const Sides& padding) {
  for (const int side : padding) {
    if (side < -kMaxLength || side > kMaxLength) {
      refuse("{}: padding holds {}; it must be from -{} to {}", transform, side, kMaxLength, kMaxLength);
    }
  }
}

inline void check_share(std::string_view transform, std::string_view argument, double share) {
  if (!(share >= 0 && share <= 1)) refuse("{}: {} is {}; it must be from 0 to 1", transform, argument, share);
}

/// Refuses a pair that is not finite, in order, and at least `least`.
inline void check_bounds(std::string_view transform, std::string_view argument, std::array<double, 2> bounds,
                         double least = -HUGE_VAL) {
  const auto [low, high] = bounds;
  if (!std::isfinite(low) || !std::isfinite(high) || low > high) {
    refuse("{}: {} is ({}, {}); it must be two finite numbers, (min, max)", transform, argument, low, high);
  }
  if (low < least) refuse("{}: {} holds {}; it must be {} or more", transform, argument, low, least);
}

/// Python's int(), which stops at a length that no image has.
inline int truncated(double length) { return static_cast<int>(std::min(length, double{kMaxLength} * 4)); }

/// Python's round(): halves go to the even neighbour.
inline int rounded(double length) { return truncated(std::rint(length)); }

}  // namespace headrace::transforms
