#pragma once

#include "ops/kinds.hpp"
#include "ops/normal_noise.hpp"

namespace headrace::ops::cvcuda {

/// Sets some channels of a rectangle to values, or to uniform noise of whole numbers below 256.
struct EraseChannels : PointOp {
  static constexpr std::string_view name = "erase_channels";
  static constexpr bool positional = true;
  Rect rect;
  /// A bit for each channel.
  std::int32_t mask = 0;
  float fill[kMaxChannels] = {};
  std::int32_t noisy = 0;
  std::uint64_t seed = 0;

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
    visit("mask", mask), visit("fill", fill), visit("noisy", noisy), visit("seed", seed);
  }

  Format output(const Format& in) const {
    if (!lies_in(rect, in.size)) refuse("erase: the rectangle lies outside the image");
    return require_plain_type("erase", in);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    if (!contains(rect, site.x, site.y)) return;
    const auto noise = static_cast<std::uint32_t>(random_bits_at(seed, site.x, site.y));
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float value = noisy != 0 ? static_cast<float>(byte_of(noise, c)) : fill[c];
      pixel.floats[c] = (mask >> c & 1) != 0 ? value : channel_value(pixel, site.in, c);
    }
    pixel = with_bytes(pixel);
  }
};

}  // namespace headrace::ops::cvcuda
