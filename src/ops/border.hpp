// What lies past an image's edges.
#pragma once

#include "core/rect.hpp"
#include "ops/channels.hpp"

namespace headrace {

/// How an image "abc" goes on past its edges: with a fill, as "aa|abc|cc", "cb|abc|ba", "ba|abc|cb" or
/// "bc|abc|ab".
enum class Border : std::int32_t { Constant = 0, Edge = 1, Reflect = 2, Symmetric = 3, Wrap = 4 };

/// The pixel inside `length` that stands at `index`. For Constant, the nearest one.
HR_SHARED int inside(Border border, int index, int length) {
  if (index >= 0 && index < length) return index;
  if (border == Border::Constant || border == Border::Edge || length == 1)
    return clamped(index, 0, length - 1);
  if (border == Border::Wrap) return (index % length + length) % length;
  const int repeats_edge = border == Border::Symmetric ? 1 : 0;
  const int period = 2 * (length - 1 + repeats_edge);
  const int phase = (index % period + period) % period;
  return phase < length ? phase : period - repeats_edge - phase;
}

/// The pixels of an image that stand in `rect`, which may overhang it.
inline Rect inside(Border border, Rect rect, Size size) {
  if (border == Border::Constant || is_empty(rect)) return intersection(rect, whole(size));
  const auto narrow = [border](int& first, int& count, int length) {
    const int last = first + count - 1;
    // Within this of the image, indices fold back at most once.
    const int near = border == Border::Wrap ? 0 : length - 1;
    const bool far = border != Border::Edge && (first < -near || last >= length + near);
    const int a = inside(border, first, length);
    const int b = inside(border, last, length);
    const int low = far || (first < 0 && last >= 0) ? 0 : std::min(a, b);
    const int high = far || (first < length && last >= length) ? length - 1 : std::max(a, b);
    first = low;
    count = high - low + 1;
  };
  narrow(rect.x, rect.width, size.width);
  narrow(rect.y, rect.height, size.height);
  return rect;
}

/// Pixel (x, y), which may lie outside the image.
HR_SHARED Pixel load_anywhere(const View& view, const Format& in, int x, int y, Border border,
                              const float (&fill)[kMaxChannels]) {
  if (border == Border::Constant && !contains(whole(in.size), x, y)) return pixel_of(fill, in);
  return load(view, inside(border, x, in.size.width), inside(border, y, in.size.height));
}

}  // namespace headrace
