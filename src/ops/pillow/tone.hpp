#pragma once

#include "ops/pillow/enhance.hpp"

namespace headrace::ops {

/// Masks each colour, and then inverts it from `threshold` on, or else adds to it. That is Pillow's
/// invert, posterize and solarize, and timm's solarize_add.
struct Tone : PointOp {
  static constexpr std::string_view name = "tone";
  std::int32_t mask = 255;
  std::int32_t threshold = 256;
  std::int32_t inverts = 1;
  std::int32_t add = 0;

  void fields(auto&& visit) {
    visit("mask", mask), visit("threshold", threshold), visit("inverts", inverts), visit("add", add);
  }
  static Format output(const Format& in) { return in.mode == Mode::Bilevel ? in : require_colours(name, in); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    const auto level = [&](int c) {
      if (c >= colours_of(in)) return byte_of(pixel.bytes, c);
      const int value = byte_of(pixel.bytes, c) & mask;
      return value < threshold ? value + clamped(add, -255, 255) : inverts != 0 ? 255 - value : value;
    };
    pixel.bytes = pack_clamped(level(0), level(1), level(2), level(3));
  }
};

}  // namespace headrace::ops
