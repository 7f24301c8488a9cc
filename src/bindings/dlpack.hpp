// DLPack's capsules. nanobind defines the array inside them, but keeps their own structs private.
#pragma once

#include <nanobind/ndarray.h>

#include "core/dtype.hpp"

namespace headrace::bindings::dlpack {

using Array = nanobind::dlpack::dltensor;
using Type = nanobind::dlpack::dtype;

constexpr int kCpu = nanobind::device::cpu::value;
constexpr int kCuda = nanobind::device::cuda::value;
constexpr int kPinnedHost = nanobind::device::cuda_host::value;
constexpr int kManaged = nanobind::device::cuda_managed::value;

constexpr std::uint64_t kReadOnly = 1;
constexpr std::uint64_t kCopied = 2;

/// What a capsule holds before version 1.
struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";
  Array array;
  void* context = nullptr;
  void (*deleter)(Legacy*) = nullptr;
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";
  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  Array array;
};

inline Type type_of(DType dtype) {
  using Code = nanobind::dlpack::dtype_code;
  const std::string_view name = name_of(dtype);
  const Code code = name.starts_with("uint")      ? Code::UInt
                    : name.starts_with("int")     ? Code::Int
                    : name.starts_with("float")   ? Code::Float
                    : name.starts_with("complex") ? Code::Complex
                    : dtype == DType::Bool        ? Code::Bool
                                                  : Code::Bfloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

}  // namespace headrace::bindings::dlpack
