#pragma once

#include <cmath>

#include "ops/torch/stretching.hpp"

namespace headrace::ops {

/// torch's "nearest" resize, which takes the pixel at each corner, or "nearest-exact", at each centre.
struct ResizeNearest : WarpOp {
  static constexpr std::string_view name = "resize_nearest";
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
  Size size;
  std::int32_t exact = 0;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("exact", exact);
  }

  Format output(const Format& in) const { return stretched(in, size); }

  HR_SHARED int source(int index, int from, int to) const {
    // torch has another kernel for small results, which rounds once where the usual one rounds twice.
    constexpr int kSmall = 128;
    const float scale = static_cast<float>(from) / static_cast<float>(to);
    const float at = static_cast<float>(index) + (exact != 0 ? 0.5F : 0);
    const bool twice = exact != 0 && size.width + size.height > kSmall;
    return lesser(static_cast<int>(twice ? fmaf(scale, at, -0.5F) + 0.5F : scale * at), from - 1);
  }

  HR_SHARED int column(int x, const Format& in) const { return source(x, in.size.width, size.width); }
  HR_SHARED int row(int y, const Format& in) const { return source(y, in.size.height, size.height); }

  Rect needs(Rect wanted, const Format& in) const {
    return from_edges(column(wanted.x, in), row(wanted.y, in), column(right(wanted) - 1, in) + 1,
                      row(bottom(wanted) - 1, in) + 1);
  }

  Matrix matrix(const Format& in) const { return stretching(in.size, size); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    return load(view, column(x, in), row(y, in));
  }
};

}  // namespace headrace::ops
