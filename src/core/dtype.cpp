#include "core/dtype.hpp"

#include <array>

#include "core/errors.hpp"

namespace headrace {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames = {
    "uint8", "int32",  "int64",  "float16", "bfloat16",  "float32",    "uint16", "int8",
    "int16", "uint32", "uint64", "float64", "complex64", "complex128", "bool"};
constexpr auto kPixelNames = std::span(kNames).first<static_cast<std::size_t>(DType::UInt16) + 1>();

}  // namespace

std::string_view name_of(DType dtype) { return name_in(kNames, dtype, "dtype"); }

DType dtype_named(std::string_view name) { return named<DType>(kPixelNames, name, "dtype"); }

DType any_dtype_named(std::string_view name) { return named<DType>(kNames, name, "dtype"); }

}  // namespace headrace
