// Sizes and rectangles, in pixels.
#pragma once

#include <array>

namespace headrace {

struct Size {
  int width = 0;
  int height = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  friend bool operator==(const Rect&, const Rect&) = default;
};

/// Left, top, right and bottom edges, which may lie between pixels.
using Box = std::array<double, 4>;

/// A row-major 3x3 matrix that maps (x, y, 1).
using Matrix = std::array<double, 9>;

}  // namespace headrace
