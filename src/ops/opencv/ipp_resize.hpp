// `resize` where OpenCV leaves it to Intel's IPP. That is closed, so these rules come from its results.
#pragma once

#include "ops/border.hpp"
#include "ops/opencv/resize.hpp"

namespace headrace::ops::opencv {

/// One axis of INTER_CUBIC, as IPP sums three channels with AVX-512. The pass across takes bytes and gives
/// float32, which the pass down rounds to bytes.
struct IppCubicPass : WarpOp {
  static constexpr std::string_view name = "ipp_cubic_pass";
  static constexpr bool lengthy = true;
  /// Input pixels for each output pixel.
  double step = 1;
  std::int32_t vertical = 0;
  std::int32_t length = 0;

  void fields(auto&& visit) { visit("step", step), visit("vertical", vertical), visit("length", length); }

  Format output(const Format& in) const {
    require_steps(name, {step});
    const Size size = vertical != 0 ? Size{in.size.width, length} : Size{length, in.size.height};
    check_resize(size);
    return require_plain_type(name, require_pixels(name, in))
        .with(size)
        .with(vertical != 0 ? DType::UInt8 : DType::Float32);
  }

  HR_SHARED Split place(int i) const { return split((i + 0.5) * step - 0.5); }

  Rect needs(Rect wanted, const Format& in) const {
    int& first = vertical != 0 ? wanted.y : wanted.x;
    int& count = vertical != 0 ? wanted.height : wanted.width;
    count = place(first + count - 1).index - place(first).index + 4;
    first = place(first).index - 1;
    return inside(Border::Edge, wanted, in.size);
  }

  Matrix matrix(const Format& /*in*/) const {
    return {vertical != 0 ? 1 : 1 / step, 0, 0, 0, vertical != 0 ? 1 / step : 1, 0, 0, 0, 1};
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const Split at = place(vertical != 0 ? y : x);
    const int last = (vertical != 0 ? in.size.height : in.size.width) - 1;
    const auto plus_tap = [&](int k, Pixel sum) {
      const double d = fabsf(at.fraction + 1 - static_cast<float>(k));
      const auto weight =
          static_cast<float>(d < 1 ? (1.25 * d - 2.25) * d * d + 1 : ((-0.75 * d + 3.75) * d - 6) * d + 3);
      const int i = clamped(at.index - 1 + k, 0, last);
      const Pixel tap = load(view, vertical != 0 ? x : i, vertical != 0 ? i : y);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c)
        sum.floats[c] = fmaf(channel_value(tap, in, c), weight, sum.floats[c]);
      return sum;
    };
    if (vertical == 0) return plus_tap(3, plus_tap(2, plus_tap(1, plus_tap(0, {}))));
    const Pixel upper = plus_tap(0, plus_tap(1, {}));
    const Pixel lower = plus_tap(2, plus_tap(3, {}));
    Pixel result;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c)
      result.bytes |= nearest_byte(upper.floats[c] + lower.floats[c]) << (8 * c);
    return result;
  }
};

}  // namespace headrace::ops::opencv
