#pragma once

#include "ops/direct/plane.hpp"

namespace headrace::direct {

/// Counts how often each byte occurs in an image.
struct Histogram {
  static constexpr int kLevels = 256;
  Plane image;
  /// Only pixels whose byte here is not 0 count. Without a mask, its size is 0.
  Plane mask;
  /// A row of kLevels int32.
  Plane counts;

  HR_SHARED int runs() const { return image.runs(1); }

  template <class Count>
  HR_SHARED void for_each_level(int run, Count count) const {
    image.for_each_in_run<std::uint8_t>(run, [&](std::uint8_t level, int x, int y) {
      if (mask.size.width == 0 || mask.at<const std::uint8_t>(x, y) != 0) count(level);
    });
  }
};

}  // namespace headrace::direct
