#pragma once

#include "ops/border.hpp"
#include "ops/kinds.hpp"

namespace headrace::ops {

/// torch's convolution of each channel, with the edges reflected, as in torchvision's blur. The other image
/// holds the weights. They are taken row by row, each with a fused multiply-add.
struct Convolve : FilterOp {
  static constexpr std::string_view name = "convolve";
  static constexpr bool lengthy = true;
  static constexpr bool binary = true;
  Size kernel;

  void fields(auto&& visit) { visit("width", kernel.width), visit("height", kernel.height); }

  /// Bytes are rounded to nearest even.
  Format output(const Format& in, const Format& weights) const {
    if (weights.size != kernel || weights.channels() != 1 || weights.dtype != DType::Float32 ||
        kernel.width % 2 == 0 || kernel.height % 2 == 0) {
      refuse("convolve: the weights must be one channel of float32, with the given odd width and height");
    }
    return require_plain_type(name, in);
  }

  Rect needs(Rect wanted, const Format& in) const {
    return inside(Border::Reflect, grown(wanted, kernel.width / 2, kernel.height / 2), in.size);
  }
  Rect needs_of_other(Rect /*wanted*/) const { return whole(kernel); }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    Pixel sum;
    HR_NO_UNROLL
    for (int j = 0; j < kernel.height; ++j) {
      const int y = inside(Border::Reflect, site.y + j - kernel.height / 2, site.in.size.height);
      HR_NO_UNROLL
      for (int i = 0; i < kernel.width; ++i) {
        const Pixel tap =
            load(view, inside(Border::Reflect, site.x + i - kernel.width / 2, site.in.size.width), y);
        const float weight = *pointer_to<const float>(site.other.at(i, j));
        HR_UNROLL
        for (int c = 0; c < kMaxChannels; ++c)
          sum.floats[c] = fmaf(channel_value(tap, site.in, c), weight, sum.floats[c]);
      }
    }
    return site.in.is_float() ? sum : with_bytes(sum);
  }
};

}  // namespace headrace::ops
