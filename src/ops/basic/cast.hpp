#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Changes the type. From uint16 to uint8 it keeps the low byte, as NumPy and torch do.
struct Cast : PointOp {
  static constexpr std::string_view name = "cast";
  static constexpr bool takes_uint16 = true;
  static constexpr bool tabulated = true;
  DType dtype = DType::Float32;

  void fields(auto&& visit) { visit("dtype", dtype); }

  Format output(const Format& in) const {
    const std::string_view target = name_of(dtype);
    if (in.is_float() && !is_float(dtype))
      refuse("cannot turn {} pixels into {}; ask for a float type", name_of(in.dtype), target);
    return in.with(dtype);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      pixel.floats[c] =
          in.in_floats() ? rounded_to(dtype, pixel.floats[c]) : static_cast<float>(byte_of(pixel.bytes, c));
    }
    if (in.wide) pixel = with_bytes(pixel, Rounding::TruncateWrap);
  }
};

}  // namespace headrace::ops
