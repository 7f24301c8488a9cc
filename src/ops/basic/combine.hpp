#pragma once

#include "ops/basic/arithmetic.hpp"
#include "ops/pair_op.hpp"

namespace headrace::ops {

/// Arithmetic whose operand is the other image's pixel. The two images may differ in type.
struct Combine : PairOp {
  static constexpr std::string_view name = "combine";
  static constexpr bool takes_uint16 = true;
  Arithmetic::Operator by = Arithmetic::Operator::Add;
  DType dtype = DType::Float32;
  Rounding rounding = Rounding::Nearest;

  void fields(auto&& visit) { visit("operator", by), visit("dtype", dtype), visit("rounding", rounding); }

  Format output(const Format& in, const Format& other) const {
    alike(name, in.with(dtype), other.with(dtype));
    return Arithmetic{{}, by, {}, dtype, rounding}.output(in);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    const Pixel other = load(site.other, site.x, site.y);
    Arithmetic arithmetic{{}, by, {}, dtype, rounding};
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c)
      arithmetic.operand[c] =
          site.other.dtype == DType::UInt8 ? static_cast<float>(byte_of(other.bytes, c)) : other.floats[c];
    arithmetic.apply(pixel, site.in);
  }
};

}  // namespace headrace::ops
