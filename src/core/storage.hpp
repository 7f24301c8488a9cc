// The memory behind a tensor.
#pragma once

#include <memory>

#include "core/view.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

/// Keeps memory alive. A GPU's back end extends it with what the memory's values wait for.
class Storage {
 public:
  Storage(Device device, Address address, std::shared_ptr<void> owner)
      : device_(device), address_(address), owner_(std::move(owner)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  const Device& device() const noexcept { return device_; }
  Address address() const noexcept { return address_; }

  /// Another library's memory that it does not let us write. Set before the storage is shared.
  bool read_only = false;

 private:
  Device device_;
  Address address_;
  std::shared_ptr<void> owner_;
};

/// Host memory, aligned for any vector load, whose values are not set.
std::shared_ptr<Storage> allocate_on_host(std::size_t bytes);

/// The parts of Tensor that only the library uses.
struct TensorAccess {
  /// A tensor that starts `offset` bytes into `storage`. No strides means contiguous.
  static Tensor make(std::shared_ptr<Storage> storage, std::size_t offset, Shape shape, Shape strides,
                     DType dtype);
  static const std::shared_ptr<Storage>& storage(const Tensor& tensor) { return tensor.storage_; }
  static std::vector<DecodeError>& failures(Tensor& tensor) { return tensor.failures_; }
};

Shape contiguous_strides(const Shape& shape);
bool is_contiguous(const Tensor& tensor);
/// The size of a contiguous tensor. Refuses negative and overflowing shapes.
std::size_t bytes_of(const Shape& shape, DType dtype);

/// The bytes from a tensor's lowest element to its highest.
struct Extent {
  Address first;
  std::size_t bytes;
};
Extent extent_of(const Tensor& tensor);

/// An HW or HWC tensor as pixels.
View view_of(const Tensor& pixels);

}  // namespace headrace
