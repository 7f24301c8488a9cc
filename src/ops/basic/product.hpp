#pragma once

#include "ops/pair_op.hpp"

namespace headrace::ops {

/// Multiplies or divides two float32 images.
struct Product : PairOp {
  static constexpr std::string_view name = "product";
  std::int32_t divides = 0;

  void fields(auto&& visit) { visit("divides", divides); }

  static Format output(const Format& in, const Format& other) {
    if (in.dtype != DType::Float32)
      refuse("product: the images are {}, but must be float32", name_of(in.dtype));
    return alike(name, in, other);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    const Pixel other = load(site.other, site.x, site.y);
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c)
      pixel.floats[c] = divides != 0 ? pixel.floats[c] / other.floats[c] : pixel.floats[c] * other.floats[c];
  }
};

}  // namespace headrace::ops
