#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// The type in which kernels move the bits of `dtype`.
HR_SHARED DType carrier_of(DType dtype) {
  return size_of(dtype) == 1 ? DType::UInt8 : size_of(dtype) == 2 ? DType::UInt16 : DType::Float32;
}

/// `in` with elements of `dtype`, as the bits of its carrier.
inline Format carrying(const Format& in, DType dtype) {
  const std::string_view name = name_of(dtype);
  if (size_of(dtype) > 4 || dtype == DType::BFloat16 || dtype == DType::Bool)
    refuse("the type is {}, but must be an integer or float of at most 32 bits", name);
  Format out = in.with(carrier_of(dtype));
  out.carried = dtype == out.dtype ? 0 : static_cast<std::uint8_t>(dtype);
  return out;
}

/// Says that an image's values are the bits of another type of their size, such as int16.
///
/// Kernels load only uint8, uint16 and float32, and every further type would slow them all. So other types
/// are carried in those three. Operations that only move pixels keep every bit, and cvcuda::Convert reads the
/// values.
struct Reinterpret : ViewOp {
  static constexpr std::string_view name = "reinterpret";
  DType dtype = DType::UInt8;

  void fields(auto&& visit) { visit("dtype", dtype); }

  Format output(const Format& in) const {
    const Format out = carrying(in, dtype);
    if (out.dtype != in.dtype) refuse("reinterpret: {} cannot carry {}", name_of(in.dtype), name_of(dtype));
    return out;
  }

  static IndexMap map(const Format& /*in*/) { return {}; }
};

}  // namespace headrace::ops
