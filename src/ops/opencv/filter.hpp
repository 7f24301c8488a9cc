#pragma once

#include "ops/border.hpp"
#include "ops/opencv/rounding.hpp"

namespace headrace::ops::opencv {

/// `filter2D`, or one pass of `sepFilter2D` or of a blur. The other image holds the weights, in float32.
struct Filter : FilterOp {
  static constexpr std::string_view name = "opencv_filter";
  static constexpr bool lengthy = true;
  static constexpr bool binary = true;
  Size kernel{1, 1};
  std::int32_t anchor_x = 0;
  std::int32_t anchor_y = 0;
  Border border = Border::Reflect;
  float delta = 0;
  /// Products are fused with the sum in this many of each row's first bytes.
  std::int32_t fused = INT32_MAX;
  /// The kernel is a symmetric column. It is summed from the middle, with opposite pixels added first.
  std::int32_t mirrored = 0;
  DType dtype = DType::UInt8;
  /// Ties go to even in this many of each row's first bytes. They go up in the rest, which is summed exactly.
  std::int32_t even_ties = INT32_MAX;

  void fields(auto&& visit) {
    visit("width", kernel.width), visit("height", kernel.height), visit("anchor_x", anchor_x);
    visit("anchor_y", anchor_y), visit("border", border), visit("delta", delta), visit("fused", fused);
    visit("mirrored", mirrored), visit("dtype", dtype), visit("even_ties", even_ties);
  }

  Format output(const Format& in, const Format& weights) const {
    require_up_to(name, "border", border, Border::Wrap);
    if (weights.size != kernel || weights.dtype != DType::Float32 ||
        !contains(whole(kernel), anchor_x, anchor_y))
      refuse("{}: the weights must be {}x{} in float32, and hold the anchor", name, kernel.width,
             kernel.height);
    if (mirrored != 0 && (kernel.width != 1 || kernel.height != 2 * anchor_y + 1))
      refuse("{}: a mirrored kernel must be a column with the anchor in its middle", name);
    return require_plain_type(name, require_plain_type(name, require_pixels(name, in)).with(dtype));
  }

  Rect needs(Rect wanted, const Format& in) const {
    return inside(border,
                  {wanted.x - anchor_x, wanted.y - anchor_y, wanted.width + kernel.width - 1,
                   wanted.height + kernel.height - 1},
                  in.size);
  }

  Rect needs_of_other(Rect /*wanted*/) const { return whole(kernel); }

  HR_SHARED std::uint32_t bytes_of(const Pixel& sum, int first_byte) const {
    std::uint32_t bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float level = sum.floats[c];
      bytes |= (first_byte + c < even_ties ? nearest_byte(level) : truncated_to_byte(level + 0.5F))
               << (8 * c);
    }
    return bytes;
  }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    constexpr float kBlack[kMaxChannels] = {};
    const int first_byte = site.x * view.channels;
    Pixel sum{0, {delta, delta, delta, delta}};
    HR_NO_UNROLL
    for (int j = mirrored != 0 ? anchor_y : 0; j < kernel.height; ++j) {
      HR_NO_UNROLL
      for (int i = 0; i < kernel.width; ++i) {
        const float weight = *pointer_to<const float>(site.other.at(i, j));
        Pixel value;
        HR_NO_UNROLL
        for (int side = mirrored != 0 && j != anchor_y ? -1 : 1; side <= 1; side += 2) {
          const Pixel tap = load_anywhere(view, site.in, site.x + i - anchor_x,
                                          site.y + side * (j - anchor_y), border, kBlack);
          HR_UNROLL
          for (int c = 0; c < kMaxChannels; ++c) value.floats[c] += channel_value(tap, site.in, c);
        }
        HR_UNROLL
        for (int c = 0; c < kMaxChannels; ++c)
          sum.floats[c] = multiply_add(first_byte + c < fused, value.floats[c], weight, sum.floats[c]);
      }
    }
    sum.bytes = bytes_of(sum, first_byte);
    return sum;
  }
};

}  // namespace headrace::ops::opencv
