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

  /// Calls `count(level)` for each pixel of a run. A hidden one has the level kLevels, which saves a branch.
  template <class Count>
  HR_SHARED void for_each_level(int run, Count count) const {
    using Byte = std::uint8_t;
    using Words = Plane::Run<std::uint32_t>;
    const Plane::Start start = image.start_of<Byte>(run);
    const bool masked = mask.size.width != 0;
    if (!image.has_run_at<Byte>(start) || (masked && !mask.has_run_at<Byte>(start))) {
      return image.for_each_in_run<Byte>(run, [&](Byte level, int x, int y) {
        count(!masked || mask.at<const Byte>(x, y) != 0 ? level : kLevels);
      });
    }
    const Words levels = image.at<const Words>(start.x, start.y);
    const Words shown = masked ? mask.at<const Words>(start.x, start.y) : Words{{~0U, ~0U, ~0U, ~0U}};
    HR_UNROLL
    for (int i = 0; i < Plane::kRunBytes; ++i)
      count((shown.values[i / 4] & 255U << i % 4 * 8) != 0 ? byte_of(levels.values[i / 4], i % 4) : kLevels);
  }
};

}  // namespace headrace::direct
