#pragma once

#include "ops/pillow/enhance.hpp"

namespace headrace::ops {

/// Adds to the hue of Pillow's 8-bit HSV. That round trip loses levels, so even a shift of 0 changes pixels.
struct Hue : PointOp {
  static constexpr std::string_view name = "hue";
  std::int32_t shift = 0;

  void fields(auto&& visit) { visit("shift", shift); }
  static Format output(const Format& in) { return require_colours(name, in); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    const int red = byte_of(pixel.bytes, 0);
    const int green = byte_of(pixel.bytes, 1);
    const int blue = byte_of(pixel.bytes, 2);
    const int high = greater(red, greater(green, blue));
    const int low = lesser(red, lesser(green, blue));
    if (colours_of(in) != 3 || high == low) return;
    const auto range = static_cast<float>(high - low);
    const auto below = [&](int value) { return double{static_cast<float>(high - value) / range}; };
    const int first = red == high ? blue : green == high ? red : green;
    const int second = red == high ? green : green == high ? blue : red;
    const auto sixths = static_cast<float>((red == high     ? 0
                                            : green == high ? 2
                                                            : 4) +
                                           below(first) - below(second));
    const double turns = sixths / 6.0 + 1;
    const auto hue = static_cast<int>(static_cast<float>(turns < 1 ? turns : turns - 1) * 255.0);
    const auto saturation = static_cast<int>(range / static_cast<float>(high) * 255.0);
    pixel.bytes = (pixel.bytes & 0xFF000000) |
                  to_rgb(static_cast<unsigned>(lesser(hue, 255) + shift % 256) & 255, saturation, high);
  }

  HR_SHARED static std::uint32_t to_rgb(unsigned hue, unsigned s, unsigned v) {
    const unsigned f = 6 * hue % 255;
    const unsigned p = (v * (255 - s) + 127) / 255;
    const unsigned q = (v * (65025 - s * f) + 32512) / 65025;
    const unsigned t = (v * (65025 - s * (255 - f)) + 32512) / 65025;
    const unsigned sector = 6 * hue / 255 % 6;
    // The hue circle has six sectors. Sector n + 2 is sector n with the channels rotated by one.
    const std::uint32_t rgb = sector % 2 == 0 ? pack_bytes(v, t, p) : pack_bytes(q, v, p);
    const unsigned bits = sector / 2 * 8;
    return (rgb << bits | rgb >> (24 - bits)) & 0xFFFFFF;
  }
};

}  // namespace headrace::ops
