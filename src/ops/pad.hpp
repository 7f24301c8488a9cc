#pragma once

#include <cmath>

#include "ops/kinds.hpp"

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

/// A value for each channel as a pixel of an image like `format`.
HR_SHARED Pixel pixel_of(const float (&values)[kMaxChannels], const Format& format) {
  Pixel pixel;
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) {
    if (format.real()) {
      pixel.real[c] = rounded_to(format.dtype, values[c]);
    } else {
      pixel.bytes |= truncated_to_byte(values[c]) << (8 * c);
    }
  }
  return pixel;
}

namespace ops {

/// A rectangle that may overhang the image.
struct Pad : WarpOp {
  static constexpr std::string_view name = "pad";
  Rect rect;
  Border border = Border::Constant;
  float fill[kMaxChannels] = {};

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
    visit("border", border), visit("fill", fill);
  }

  Format output(const Format& in) const {
    if (std::min(rect.x, rect.y) < -kMaxCoordinate || std::max(rect.x, rect.y) > kMaxCoordinate) {
      refuse("crop: the corner is ({}, {}), but must be within {} of the image", rect.x, rect.y,
             kMaxCoordinate);
    }
    if (border < Border::Constant || border > Border::Wrap) refuse("pad: unknown border");
    if (border != Border::Constant && is_empty(whole(in.size)))
      refuse("pad: an empty image has no edge to repeat");
    return in.with(Size{rect.width, rect.height});
  }

  Rect needs(Rect wanted, const Format& in) const {
    return inside(border, {wanted.x + rect.x, wanted.y + rect.y, wanted.width, wanted.height}, in.size);
  }

  Matrix matrix(const Format& /*in*/) const { return IndexMap{.x0 = -rect.x, .y0 = -rect.y}.matrix(); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    x += rect.x;
    y += rect.y;
    if (border == Border::Constant && !contains(whole(in.size), x, y)) return pixel_of(fill, in);
    return load(view, inside(border, x, in.size.width), inside(border, y, in.size.height));
  }
};

}  // namespace ops
}  // namespace headrace
