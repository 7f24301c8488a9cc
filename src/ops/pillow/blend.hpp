#pragma once

#include "ops/pair_op.hpp"
#include "ops/pillow/enhance.hpp"

namespace headrace::ops {

/// Pillow's Image.blend: from this image at 0 to the other at 1.
struct Blend : PairOp {
  static constexpr std::string_view name = "blend";
  float alpha = 0;

  void fields(auto&& visit) { visit("alpha", alpha); }

  static Format output(const Format& in, const Format& other) {
    if (in.dtype != DType::UInt8 || in.mode > Mode::CMYK)
      refuse("blend: the images must be uint8 without a palette");
    return alike(name, in, other);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    pixel.bytes = blend_bytes(pixel.bytes, load(site.other, site.x, site.y).bytes, alpha, kMaxChannels);
  }
};

}  // namespace headrace::ops
