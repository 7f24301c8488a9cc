// Arithmetic on rectangles.
#pragma once

#include "core/portable.hpp"
#include "headrace/geometry.hpp"

namespace headrace {

HR_SHARED int right(Rect rect) { return rect.x + rect.width; }
HR_SHARED int bottom(Rect rect) { return rect.y + rect.height; }
HR_SHARED bool is_empty(Rect rect) { return rect.width <= 0 || rect.height <= 0; }
HR_SHARED Rect whole(Size size) { return {0, 0, size.width, size.height}; }
HR_SHARED std::int64_t area(Rect rect) { return std::int64_t{rect.width} * rect.height; }

HR_SHARED Rect from_edges(int left, int top, int right, int bottom) {
  return {left, top, right - left, bottom - top};
}

HR_SHARED bool contains(Rect rect, int x, int y) {
  return x >= rect.x && x < right(rect) && y >= rect.y && y < bottom(rect);
}

/// Whether `rect`, whatever its numbers, is a part of an image of this size.
HR_SHARED bool lies_in(Rect rect, Size size) {
  return lesser(lesser(rect.x, rect.y), lesser(rect.width, rect.height)) >= 0 &&
         rect.width <= size.width - rect.x && rect.height <= size.height - rect.y;
}

HR_SHARED Rect intersection(Rect a, Rect b) {
  const Rect common = from_edges(greater(a.x, b.x), greater(a.y, b.y), lesser(right(a), right(b)),
                                 lesser(bottom(a), bottom(b)));
  return is_empty(common) ? Rect{} : common;
}

/// The smallest rectangle that holds both.
HR_SHARED Rect bounding(Rect a, Rect b) {
  if (is_empty(a)) return b;
  if (is_empty(b)) return a;
  return from_edges(lesser(a.x, b.x), lesser(a.y, b.y), greater(right(a), right(b)),
                    greater(bottom(a), bottom(b)));
}

HR_SHARED Rect grown(Rect rect, int x, int y) {
  return {rect.x - x, rect.y - y, rect.width + 2 * x, rect.height + 2 * y};
}

}  // namespace headrace
