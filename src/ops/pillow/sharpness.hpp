#pragma once

#include "ops/pillow/enhance.hpp"

namespace headrace::ops {

/// Pillow's sharpness: a blend with the image under its 3x3 SMOOTH filter, which leaves the border alone.
struct Sharpness : FilterOp {
  static constexpr std::string_view name = "sharpness";
  float factor = 1;

  void fields(auto&& visit) { visit("factor", factor); }
  static Format output(const Format& in) { return require_colours(name, in); }
  static Rect needs(Rect wanted, const Format& in) { return around(wanted, 1, 1, in); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    Pixel pixel = load(view, x, y);
    if (!contains(grown(whole(in.size), -1, -1), x, y)) return pixel;
    // The filter divides by 13, so a result is never near a tie, and integers round as Pillow's floats do.
    // Each 32-bit word holds the sums of two channels.
    std::uint32_t even = 4 * (pixel.bytes & 0x00FF00FF);
    std::uint32_t odd = 4 * ((pixel.bytes >> 8) & 0x00FF00FF);
    HR_UNROLL
    for (int i = 0; i < 9; ++i) {
      const std::uint32_t bytes = load(view, x + i % 3 - 1, y + i / 3 - 1).bytes;
      even += bytes & 0x00FF00FF;
      odd += (bytes >> 8) & 0x00FF00FF;
    }
    const auto mean = [](std::uint32_t sum) { return ((sum & 0xFFFF) + 6) / 13; };
    pixel.bytes =
        blend_bytes(pack_bytes(mean(even), mean(odd), mean(even >> 16)), pixel.bytes, factor, colours_of(in));
    return pixel;
  }
};

}  // namespace headrace::ops
