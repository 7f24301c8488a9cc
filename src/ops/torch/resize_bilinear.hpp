#pragma once

#include "ops/torch/stretching.hpp"

namespace headrace::ops {

/// torch's bilinear resize of floats without antialiasing, in the kernel that weighs four pixels at once.
struct ResizeBilinear : WarpOp {
  static constexpr std::string_view name = "resize_bilinear";
  Size size;

  void fields(auto&& visit) { visit("width", size.width), visit("height", size.height); }

  Format output(const Format& in) const {
    if (!in.is_float()) refuse("{}: the image is {}, but must be of a float type", name, name_of(in.dtype));
    return stretched(in, size);
  }

  /// Two pixels along an axis, and the weight of the second.
  struct Pair {
    int first;
    int second;
    float weight;
  };

  HR_SHARED static Pair pair(int index, int from, int to) {
    if (from == to) return {index, index, 0};
    const float scale = static_cast<float>(from) / static_cast<float>(to);
    const float at = greater(fmaf(scale, static_cast<float>(index) + 0.5F, -0.5F), 0.0F);
    const int first = lesser(static_cast<int>(at), from - 1);
    return {first, lesser(first + 1, from - 1), lesser(at - static_cast<float>(first), 1.0F)};
  }

  HR_SHARED Pair columns(int x, const Format& in) const { return pair(x, in.size.width, size.width); }
  HR_SHARED Pair rows(int y, const Format& in) const { return pair(y, in.size.height, size.height); }

  Rect needs(Rect wanted, const Format& in) const {
    return from_edges(columns(wanted.x, in).first, rows(wanted.y, in).first,
                      columns(right(wanted) - 1, in).second + 1, rows(bottom(wanted) - 1, in).second + 1);
  }

  Matrix matrix(const Format& in) const { return stretching(in.size, size); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const Pair across = columns(x, in);
    const Pair down = rows(y, in);
    Pixel sum;
    HR_NO_UNROLL
    for (int tap = 0; tap < 4; ++tap) {
      // torch starts with the top right pixel, and the order shows in the last bit.
      const bool on_right = tap == 0 || tap == 3;
      const bool below = tap >= 2;
      const float weight =
          (below ? down.weight : 1 - down.weight) * (on_right ? across.weight : 1 - across.weight);
      const Pixel pixel =
          load(view, on_right ? across.second : across.first, below ? down.second : down.first);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] = fmaf(pixel.floats[c], weight, sum.floats[c]);
    }
    return pixel_of(sum.floats, in);
  }
};

}  // namespace headrace::ops
