// Pixels in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "headrace/device.hpp"
#include "headrace/errors.hpp"

namespace headrace {

/// The type of a tensor's elements. The numbers are part of the format of serialised images.
enum class DType : std::int32_t {
  UInt8 = 0,
  Int32 = 1,
  Int64 = 2,
  Float16 = 3,
  BFloat16 = 4,
  Float32 = 5,
  UInt16 = 6,
  // A tensor can hold the rest, but `stack` and the transforms do not make them.
  Int8 = 7,
  Int16 = 8,
  UInt32 = 9,
  UInt64 = 10,
  Float64 = 11,
  Complex64 = 12,
  Complex128 = 13,
  Bool = 14
};

using Shape = std::vector<std::int64_t>;

class Storage;

/// A strided array on a device. Copies share the memory.
class Tensor {
 public:
  /// Allocates a contiguous tensor whose values are not set.
  static Tensor empty(Shape shape, DType dtype, const Device& device);
  /// Refers to the caller's memory, which `owner` keeps alive and whose values are ready on `stream`.
  /// Strides count elements; none means contiguous.
  static Tensor wrap(void* data, Shape shape, Shape strides, DType dtype, const Device& device,
                     std::shared_ptr<void> owner = nullptr, const Stream& stream = {});

  void* data() const noexcept { return data_; }
  const Shape& shape() const noexcept { return shape_; }
  /// The step along each dimension, in elements.
  const Shape& strides() const noexcept { return strides_; }
  DType dtype() const noexcept { return dtype_; }
  const Device& device() const noexcept;
  /// The images whose place was filled with zeros, under OnError::Zeros.
  const std::vector<DecodeError>& failures() const noexcept { return failures_; }

  /// This tensor if it is on `device`, else a copy. A copy on the CPU is complete on return.
  Tensor to(const Device& device, const Stream& stream = {}) const;
  /// Makes work that is queued on `stream` from now on wait for this tensor's values.
  void make_ready_on(const Stream& stream) const;

 private:
  friend struct TensorAccess;
  Tensor() = default;

  std::shared_ptr<Storage> storage_;
  void* data_ = nullptr;
  Shape shape_;
  Shape strides_;
  DType dtype_ = DType::UInt8;
  std::vector<DecodeError> failures_;
};

}  // namespace headrace
