// For the targets that decode a part of an image.
#pragma once

#include "core/random.hpp"
#include "core/rect.hpp"

namespace headrace::fuzz {

/// Larger images would only slow the search.
constexpr std::int64_t kMostPixels = 40'000;

inline Rect some_region(Size size, std::uint64_t seed) {
  Random random(seed);
  if (random.chance(0.3)) return whole(size);
  const int x = random.integer(0, size.width - 1);
  const int y = random.integer(0, size.height - 1);
  return {x, y, random.integer(1, size.width - x), random.integer(1, size.height - y)};
}

}  // namespace headrace::fuzz
