// Reading an image between its pixels, as CV-CUDA does: in float32, with pixel centres at whole numbers.
#pragma once

#include "ops/border.hpp"
#include "ops/projection.hpp"

namespace headrace {

/// Cubic has a = -0.5, and SharpCubic -0.75. Those after them are only for a ScalePass.
enum class Interpolant : std::int32_t {
  Nearest = 0,
  Linear = 1,
  Cubic = 2,
  SharpCubic = 3,
  Area = 4,
  Lanczos = 5,
  Gaussian = 6
};

HR_SHARED float cubic_weight(Interpolant kernel, float distance) {
  const float a = kernel == Interpolant::Cubic ? -0.5F : -0.75F;
  const float d = fabsf(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

/// Rounds down a number within kMaxCoordinate, without the call that floorf() is on the host.
HR_SHARED int floored(float value) {
  const int cut = static_cast<int>(value);
  return static_cast<float>(cut) > value ? cut - 1 : cut;
}

/// Keeps a coordinate within what floored() takes. NaN lies far before the image.
HR_SHARED float bounded(float value) {
  constexpr auto kLimit = static_cast<float>(kMaxCoordinate);
  return lesser(greater(-kLimit, value), kLimit);
}

HR_SHARED void add_weighted(Pixel& sum, const Pixel& tap, const Format& in, float weight) {
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] += channel_value(tap, in, c) * weight;
}

/// Gives an image a value at every point of the plane, by a kernel inside it and a border rule outside.
struct Sampler {
  Interpolant kernel = Interpolant::Nearest;
  Border border = Border::Edge;
  float fill[kMaxChannels] = {};

  void fields(auto&& visit) { visit("kernel", kernel), visit("border", border), visit("fill", fill); }

  void check(std::string_view operation, const Format& in) const {
    require_plain_type(operation, in);
    if (kernel < Interpolant::Nearest || kernel > Interpolant::SharpCubic)
      refuse("{}: the interpolation must be nearest, linear or cubic", operation);
    if (border < Border::Constant || border > Border::Wrap) refuse("{}: unknown border", operation);
    if (is_empty(whole(in.size))) refuse("{}: the image is empty", operation);
  }

  /// The pixels that it reads for `wanted`, where `backwards` takes pixel indices to points.
  Rect needs(const Matrix& backwards, Rect wanted, Size in) const {
    const double margin = kernel == Interpolant::Nearest ? 0 : kernel == Interpolant::Linear ? 0.5 : 1.5;
    return inside(border, projected_reach(between_centres(backwards), wanted, margin, 0x1p-20), in);
  }

  /// The same map on coordinates where pixel centres are at .5.
  static Matrix between_centres(const Matrix& matrix) {
    return product({1, 0, 0.5, 0, 1, 0.5, 0, 0, 1}, product(matrix, {1, 0, -0.5, 0, 1, -0.5, 0, 0, 1}));
  }

  /// The value at a point, both as floats and, for an image of bytes, rounded.
  HR_SHARED Pixel at(const View& view, const Format& in, float x, float y) const {
    const float lead = kernel == Interpolant::Nearest ? 0.5F : 0;
    x = bounded(x + lead);
    y = bounded(y + lead);
    const int left = floored(x);
    const int top = floored(y);
    const float across = x - static_cast<float>(left);
    const float down = y - static_cast<float>(top);
    Pixel sum;
    if (kernel == Interpolant::Linear && left >= 0 && left + 1 < in.size.width && top >= 0 &&
        top + 1 < in.size.height) {
      add_weighted(sum, load(view, left, top), in, (1 - across) * (1 - down));
      add_weighted(sum, load(view, left + 1, top), in, across * (1 - down));
      add_weighted(sum, load(view, left, top + 1), in, (1 - across) * down);
      add_weighted(sum, load(view, left + 1, top + 1), in, across * down);
    } else {
      const int first = kernel > Interpolant::Linear ? -1 : 0;
      const int last = kernel > Interpolant::Linear ? 2 : kernel == Interpolant::Linear ? 1 : 0;
      HR_NO_UNROLL
      for (int j = first; j <= last; ++j) {
        const float row_weight = weight(j, down);
        HR_NO_UNROLL
        for (int i = first; i <= last; ++i)
          add_weighted(sum, load_anywhere(view, in, left + i, top + j, border, fill), in,
                       weight(i, across) * row_weight);
      }
    }
    return in.is_float() ? sum : with_bytes(sum);
  }

  HR_SHARED float weight(int index, float fraction) const {
    if (kernel == Interpolant::Nearest) return 1;
    if (kernel == Interpolant::Linear) return index == 0 ? 1 - fraction : fraction;
    return cubic_weight(kernel, static_cast<float>(index) - fraction);
  }
};

}  // namespace headrace
