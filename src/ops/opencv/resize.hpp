// OpenCV's resizes that read at most two pixels along each axis. For the others see resize_pass.hpp.
#pragma once

#include "ops/opencv/rounding.hpp"

namespace headrace::ops::opencv {

inline void require_steps(std::string_view operation, std::initializer_list<double> steps) {
  for (const double step : steps) {
    if (!(step >= 1.0 / kMaxCoordinate && step <= kMaxCoordinate))
      refuse("{}: the scale is {}, but must be positive and finite", operation, step);
  }
}

struct Resize : WarpOp {
  /// FixedNearest is INTER_NEAREST_EXACT before OpenCV 5, and GrowingArea is INTER_AREA where an axis grows.
  enum class Filter : std::int32_t {
    Nearest = 0,
    FixedNearest = 1,
    Linear = 2,
    ExactLinear = 3,
    GrowingArea = 4
  };

  /// Two pixels of an axis, and their weights: in 256ths for ExactLinear, else in 2048ths.
  struct Taps {
    int first, second;
    int first_weight, second_weight;
  };

  static constexpr std::string_view name = "opencv_resize";
  Size size;
  /// Output pixels for each input pixel, across and down, and the reciprocals.
  double zoom[2] = {1, 1};
  double step[2] = {1, 1};
  Filter filter = Filter::Linear;
  std::int32_t padding = 0;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("zoom", zoom), visit("step", step);
    visit("filter", filter);
  }

  HR_SHARED bool blends() const { return filter >= Filter::Linear; }

  Format output(const Format& in) const {
    require_up_to(name, "filter", filter, Filter::GrowingArea);
    require_steps(name, {zoom[0], zoom[1], step[0], step[1]});
    check_resize(size);
    return require_pixels(name, blends() ? require_bytes(name, in) : in).with(size);
  }

  /// Where output pixel `i` lies along an axis of `length` input pixels.
  HR_SHARED Split place(int axis, int i, int length) const {
    const double centre = (i + 0.5) * step[axis] - 0.5;
    switch (filter) {
      case Filter::Linear: return split(static_cast<float>(centre));
      case Filter::ExactLinear: {
        const int index = split(centre).index;
        return {index, static_cast<float>(rint((within_reach(centre) - index) * 256)) / 256};
      }
      case Filter::FixedNearest: {
        const std::int64_t count = axis == 0 ? size.width : size.height;
        const std::int64_t stride = (std::int64_t{length} * 65536 + count / 2) / count;
        return {static_cast<int>((stride * i + stride / 2 - length % 2) >> 16), 0};
      }
      default: {
        const int index = split(i * step[axis]).index;
        const auto overhang = static_cast<float>((i + 1) - (index + 1) * zoom[axis]);
        return {index, overhang <= 0 ? 0 : split(overhang).fraction};
      }
    }
  }

  HR_SHARED Taps taps(int axis, int i, const Format& in) const {
    const int last = (axis == 0 ? in.size.width : in.size.height) - 1;
    const Split at = place(axis, i, last + 1);
    // Past the top and bottom the weights stay as they are, which shows in the rounding.
    const float fraction = axis == 0 && (at.index < 0 || at.index >= last) ? 0 : at.fraction;
    const float one = filter == Filter::ExactLinear ? 256 : 2048;
    return {clamped(at.index, 0, last), clamped(at.index + 1, 0, last), nearest((1 - fraction) * one),
            nearest(fraction * one)};
  }

  Rect needs(Rect wanted, const Format& in) const {
    return from_edges(taps(0, wanted.x, in).first, taps(1, wanted.y, in).first,
                      taps(0, right(wanted) - 1, in).second + 1, taps(1, bottom(wanted) - 1, in).second + 1);
  }

  Matrix matrix(const Format& /*in*/) const { return {zoom[0], 0, 0, 0, zoom[1], 0, 0, 0, 1}; }

  /// Blends the pixels a and b of the upper row with c and d of the lower.
  HR_SHARED static std::uint32_t blend(bool exact, std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                       std::uint32_t d, int left, int right, int upper, int lower) {
    std::uint32_t bytes = 0;
    HR_UNROLL
    for (int k = 0; k < kMaxChannels; ++k) {
      const int above = byte_of(a, k) * left + byte_of(b, k) * right;
      const int below = byte_of(c, k) * left + byte_of(d, k) * right;
      const int level = exact ? (upper * above + lower * below + 32768) >> 16
                              : ((upper * (above >> 4) >> 16) + (lower * (below >> 4) >> 16) + 2) >> 2;
      bytes |= static_cast<std::uint32_t>(level) << (8 * k);
    }
    return bytes;
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const Taps across = taps(0, x, in);
    const Taps down = taps(1, y, in);
    const Pixel corner = load(view, across.first, down.first);
    if (!blends()) return corner;
    return {blend(filter == Filter::ExactLinear, corner.bytes, load(view, across.second, down.first).bytes,
                  load(view, across.first, down.second).bytes, load(view, across.second, down.second).bytes,
                  across.first_weight, across.second_weight, down.first_weight, down.second_weight)};
  }
};

}  // namespace headrace::ops::opencv
