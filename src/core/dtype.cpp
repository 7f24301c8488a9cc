#include "core/dtype.hpp"

#include <array>

#include "core/errors.hpp"

namespace headrace {
namespace {

constexpr std::array<std::string_view, 7> kNames = {"uint8",    "int32",   "int64", "float16",
                                                    "bfloat16", "float32", "uint16"};

}  // namespace

std::string_view name_of(DType dtype) { return name_in(kNames, dtype, "dtype"); }

DType dtype_named(std::string_view name) { return named<DType>(kNames, name, "dtype"); }

}  // namespace headrace
