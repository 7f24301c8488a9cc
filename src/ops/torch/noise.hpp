#pragma once

#include "ops/kinds.hpp"
#include "ops/normal_noise.hpp"

namespace headrace::ops {

/// Adds normal noise, on the scale where white is 1. Without `clips`, bytes wrap, as in torchvision.
struct Noise : PointOp {
  static constexpr std::string_view name = "noise";
  static constexpr bool positional = true;
  float mean = 0;
  float sigma = 0;
  std::int32_t clips = 1;
  std::uint64_t seed = 0;

  void fields(auto&& visit) {
    visit("mean", mean), visit("sigma", sigma), visit("clips", clips), visit("seed", seed);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    const Pixel noise = normal_noise(seed, site.x, site.y);
    const std::uint32_t old = pixel.bytes;
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float added = mean + noise.floats[c] * sigma;
      const float rounded = rounded_to(site.in.dtype, pixel.floats[c] + added);
      pixel.floats[c] = clips != 0 ? clamped(rounded, 0.0F, 1.0F) : rounded;
      const int level = byte_of(old, c) + static_cast<int>(fminf(fmaxf(added * 255, -32768), 32767));
      pixel.bytes |= (clips != 0 ? clamp_to_byte(level) : static_cast<std::uint32_t>(level) & 255) << (8 * c);
    }
  }
};

}  // namespace headrace::ops
