#pragma once

#include "ops/opencv/rounding.hpp"

namespace headrace::ops::opencv {

/// `cvtColor` of bytes between RGB and HSV or HLS.
struct Hues : PointOp {
  enum class Conversion : std::int32_t { ToHsv = 0, FromHsv = 1, ToHls = 2, FromHls = 3 };

  static constexpr std::string_view name = "opencv_hues";
  static constexpr bool positional = true;
  static constexpr float kLevel = 1.0F / 255;
  /// The hue of a full turn.
  static constexpr int kTurn = 180;
  Conversion conversion = Conversion::ToHsv;
  std::int32_t fused = 1;
  /// OpenCV's vectors take this many pixels, a power of two. It has other code for the rest of a row.
  std::int32_t lanes = 32;

  void fields(auto&& visit) { visit("conversion", conversion), visit("fused", fused), visit("lanes", lanes); }

  Format output(const Format& in) const {
    require_up_to(name, "conversion", conversion, Conversion::FromHls);
    if (lanes < 1) refuse("{}: the lanes are {}, but must be positive", name, lanes);
    if (in.channels() != 3) refuse("{}: the image has {} channel(s), but must have 3", name, in.channels());
    return require_bytes(name, in);
  }

  HR_SHARED int in_vectors(const Format& in) const { return in.size.width & -lanes; }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    pixel.bytes = converted(pixel.bytes, site.x >= in_vectors(site.in));
  }

  HR_SHARED std::uint32_t converted(std::uint32_t bytes, bool left_over) const {
    switch (conversion) {
      case Conversion::ToHsv: return to_hsv(bytes);
      case Conversion::FromHsv: return from_hsv(bytes, left_over);
      case Conversion::ToHls: return to_hls(bytes, left_over);
      default: return from_hls(bytes);
    }
  }

  HR_SHARED float mad(float a, float b, float c) const { return multiply_add(fused != 0, a, b, c); }

  /// In integers, with reciprocals in 4096ths.
  HR_SHARED static std::uint32_t to_hsv(std::uint32_t rgb) {
    const int r = byte_of(rgb, 0), g = byte_of(rgb, 1), b = byte_of(rgb, 2);
    const int value = greater(r, greater(g, b));
    const int range = value - lesser(r, lesser(g, b));
    const auto scaled = [](int part, int full, int whole) {
      return (part * nearest(static_cast<float>(full * 4096) / static_cast<float>(greater(whole, 1))) +
              2048) >>
             12;
    };
    const int hue = scaled(value == r   ? g - b
                           : value == g ? b - r + 2 * range
                                        : r - g + 4 * range,
                           kTurn, 6 * range);
    return pack_bytes(clamp_to_byte(hue < 0 ? hue + kTurn : hue), scaled(range, 255, value), value);
  }

  /// The sixth of the turn in which a pixel's hue lies, and how far into that.
  HR_SHARED static Split sector_of(std::uint32_t bytes) {
    const float sixths = level_of(bytes, 0) * (6.0F / kTurn);
    const int sector = static_cast<int>(sixths);
    return {sector < 6 ? sector : sector - 6, sixths - static_cast<float>(sector)};
  }

  /// Places the brightest and the darkest channel, and the one that rises or falls with the hue.
  HR_SHARED static std::uint32_t in_sector(int sector, std::uint32_t high, std::uint32_t low,
                                           std::uint32_t between) {
    const auto channel = [&](int own) {
      const int past = sector < own ? sector + 6 - own : sector - own;
      const int away = lesser(past, 5 - past);
      return away == 0 ? high : away == 1 ? between : low;
    };
    return pack_bytes(channel(0), channel(2), channel(4));
  }

  /// The vectors truncate, and the rest rounds.
  HR_SHARED std::uint32_t from_hsv(std::uint32_t hsv, bool left_over) const {
    const Split hue = sector_of(hsv);
    const float saturation = level_of(hsv, 1) * kLevel;
    const float value = level_of(hsv, 2) * kLevel;
    const auto byte = [&](float share) {
      const float level = value * share * 255;
      return static_cast<std::uint32_t>(left_over ? nearest(level) : static_cast<int>(level));
    };
    const float fading = fabsf(static_cast<float>(1 - (hue.index & 1)) - hue.fraction);
    return in_sector(hue.index, byte(1), byte(1 - saturation), byte(mad(-saturation, fading, 1)));
  }

  HR_SHARED std::uint32_t to_hls(std::uint32_t rgb, bool left_over) const {
    const float r = level_of(rgb, 0) * kLevel, g = level_of(rgb, 1) * kLevel, b = level_of(rgb, 2) * kLevel;
    const float high = greater(r, greater(g, b));
    const float low = lesser(r, lesser(g, b));
    const float sum = high + low;
    const std::uint32_t lightness = nearest_byte(sum * 0.5F * 255);
    if (high == low) return lightness << 8;
    const float saturation = (high - low) / (sum < 1 ? sum : left_over ? 2 - high - low : 2 - sum);
    const float turning = high == r ? g - b : high == g ? b - r : r - g;
    const float start = high != r ? (high == g ? 120.0F : 240.0F) : g < b && !left_over ? 360.0F : 0.0F;
    const float degrees = mad(turning, 60 / (high - low), start);
    return pack_bytes(nearest_byte((degrees < 0 ? degrees + 360 : degrees) * (kTurn / 360.0F)), lightness,
                      nearest_byte(saturation * 255));
  }

  HR_SHARED static std::uint32_t from_hls(std::uint32_t hls) {
    const Split hue = sector_of(hls);
    const float l = level_of(hls, 1) * kLevel;
    const float s = level_of(hls, 2) * kLevel;
    const float half_range = l <= 0.5F ? l * s : s - l * s;
    const float change = half_range * (2 * hue.fraction);
    const float between = hue.index % 2 == 0 ? l - half_range + change : l + half_range - change;
    return in_sector(hue.index, nearest_byte((l + half_range) * 255), nearest_byte((l - half_range) * 255),
                     nearest_byte(between * 255));
  }
};

}  // namespace headrace::ops::opencv
