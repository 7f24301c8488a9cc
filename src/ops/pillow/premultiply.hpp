#pragma once

#include "ops/pillow/convert.hpp"

namespace headrace::ops {

/// Multiplies the colours by the last channel, or undoes that. Pillow filters LA and RGBA between the two.
struct Premultiply : PointOp {
  static constexpr std::string_view name = "premultiply";
  std::int32_t undo = 0;

  void fields(auto&& visit) { visit("undo", undo); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    const int last = in.channels() - 1;
    const int alpha = byte_of(pixel.bytes, last);
    if (undo != 0 && alpha == 0) return;
    std::uint32_t result = static_cast<std::uint32_t>(alpha) << (8 * last);
    for (int c = 0; c < last; ++c) {
      const int value = byte_of(pixel.bytes, c);
      result |= (undo != 0 ? clamp_to_byte(255 * value / alpha) : scale_byte(value, alpha)) << (8 * c);
    }
    pixel.bytes = result;
  }
};

}  // namespace headrace::ops
