// OpenCV's arithmetic, where it differs from float32 operations one after another.
#pragma once

#include "ops/opencv/rounding.hpp"
#include "ops/pair_op.hpp"

namespace headrace::ops::opencv {

/// `multiply` of a float32 image by a number for each channel, which OpenCV 4 does in double.
struct Multiply : PointOp {
  static constexpr std::string_view name = "opencv_multiply";
  static constexpr bool tabulated = true;
  double factor[kMaxChannels] = {1, 1, 1, 1};

  void fields(auto&& visit) { visit("factor", factor); }

  static Format output(const Format& in) {
    if (in.dtype != DType::Float32)
      refuse("{}: the type is {}, but must be float32", name, name_of(in.dtype));
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Format& /*in*/) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) pixel.floats[c] = static_cast<float>(pixel.floats[c] * factor[c]);
  }
};

/// `addWeighted` of bytes. It is also SimSIMD's `wsum`, which rounds ties up past its last vector.
struct AddWeighted : PairOp {
  static constexpr std::string_view name = "opencv_add_weighted";
  float alpha = 1;
  float beta = 1;
  float gamma = 0;
  std::int32_t fused = 1;
  /// In how many of the image's last bytes ties go up.
  std::int32_t ties_up = 0;

  void fields(auto&& visit) {
    visit("alpha", alpha), visit("beta", beta), visit("gamma", gamma), visit("fused", fused);
    visit("ties_up", ties_up);
  }

  static Format output(const Format& in, const Format& other) {
    return alike(name, require_bytes(name, in), other);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    constexpr float kUnderHalf = 0.49999997F;
    const std::uint32_t a = pixel.bytes;
    const std::uint32_t b = load(site.other, site.x, site.y).bytes;
    const std::int64_t bytes_left =
        (std::int64_t{site.in.size.height - site.y} * site.in.size.width - site.x) * site.other.channels;
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float sum = multiply_add(fused != 0, level_of(a, c), alpha,
                                     multiply_add(fused != 0, level_of(b, c), beta, gamma));
      pixel.bytes |= (bytes_left - c <= ties_up ? truncated_to_byte(sum + kUnderHalf) : nearest_byte(sum))
                     << (8 * c);
    }
  }
};

}  // namespace headrace::ops::opencv
