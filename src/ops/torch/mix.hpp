#pragma once

#include "ops/pair_op.hpp"

namespace headrace::ops {

/// MixUp: the sum of two weighted float images, rounded after each step as torch does.
struct Mix : PairOp {
  static constexpr std::string_view name = "mix";
  float weight = 1;
  float other_weight = 0;

  void fields(auto&& visit) { visit("weight", weight), visit("other_weight", other_weight); }

  static Format output(const Format& in, const Format& other) {
    if (!in.is_float())
      refuse("MixUp: the images are {}, but must be of a float type; put ToTensor or ToDtype first",
             name_of(in.dtype));
    return alike("MixUp", in, other);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    const Pixel other = load(site.other, site.x, site.y);
    const DType dtype = site.in.dtype;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      pixel.floats[c] = rounded_to(dtype, rounded_to(dtype, other.floats[c] * other_weight) +
                                              rounded_to(dtype, pixel.floats[c] * weight));
    }
  }
};

}  // namespace headrace::ops
