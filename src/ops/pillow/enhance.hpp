// Pillow's blend, and the two enhancers that need nothing but the pixel.
#pragma once

#include <cmath>

#include "ops/pillow/convert.hpp"

namespace headrace {

/// From `plain` at 0 through `value` at 1, and beyond.
HR_SHARED std::uint32_t blend_byte(int plain, int value, float factor) {
  const float blended = static_cast<float>(plain) + factor * static_cast<float>(value - plain);
  return truncated_to_byte(blended);
}

/// The channels that are not alpha.
HR_SHARED int colours_of(const Format& format) {
  return format.channels() - (has_alpha(format.mode) ? 1 : 0);
}

/// Blends the first `count` bytes, and keeps the others of `value`.
HR_SHARED std::uint32_t blend_bytes(std::uint32_t plain, std::uint32_t value, float factor, int count) {
  const auto channel = [&](int c) {
    return blend_byte(byte_of(plain, c), byte_of(value, c), c < count ? factor : 1);
  };
  return pack_bytes(channel(0), channel(1), channel(2), channel(3));
}

/// Refuses all but uint8 tensors, and uint8 pictures in L, LA, RGB and RGBA.
inline Format require_colours(std::string_view operation, const Format& in) {
  if (in.dtype != DType::UInt8 || in.mode > Mode::RGBA) {
    refuse("{}: the image is {}, but must be uint8 L, LA, RGB or RGBA", operation, in.description());
  }
  return in;
}

namespace ops {

struct Brightness : PointOp {
  static constexpr std::string_view name = "brightness";
  float factor = 1;

  void fields(auto&& visit) { visit("factor", factor); }
  static Format output(const Format& in) { return require_colours(name, in); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    pixel.bytes = blend_bytes(0, pixel.bytes, factor, colours_of(in));
  }
};

struct Saturation : PointOp {
  static constexpr std::string_view name = "saturation";
  float factor = 1;

  void fields(auto&& visit) { visit("factor", factor); }
  static Format output(const Format& in) { return require_colours(name, in); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    if (colours_of(in) == 3)
      pixel.bytes = blend_bytes(grey_of(pixel.bytes) * 0x010101, pixel.bytes, factor, 3);
  }
};

}  // namespace ops
}  // namespace headrace
