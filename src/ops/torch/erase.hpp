#pragma once

#include "ops/kinds.hpp"
#include "ops/normal_noise.hpp"

namespace headrace::ops {

/// Sets a rectangle to one colour, or to standard normal noise.
struct Erase : PointOp {
  static constexpr std::string_view name = "erase";
  static constexpr bool takes_uint16 = true;
  static constexpr bool positional = true;
  Rect rect;
  float fill[kMaxChannels] = {};
  std::int32_t noisy = 0;
  std::uint64_t seed = 0;

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
    visit("fill", fill), visit("noisy", noisy), visit("seed", seed);
  }

  Format output(const Format& in) const {
    if (!lies_in(rect, in.size)) refuse("erase: the rectangle lies outside the image");
    if (noisy != 0 && in.wide)
      refuse("erase: 16-bit integers take no noise; cast them to a float type first");
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    if (!contains(rect, site.x, site.y)) return;
    if (noisy == 0) {
      pixel = pixel_of(fill, site.in);
      return;
    }
    const Pixel noise = normal_noise(seed, site.x, site.y);
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      pixel.floats[c] = rounded_to(site.in.dtype, noise.floats[c]);
      pixel.bytes |= (static_cast<std::uint32_t>(static_cast<int>(noise.floats[c])) & 255)
                     << (8 * c);  // torch keeps the low byte of a value that does not fit.
    }
  }
};

}  // namespace headrace::ops
