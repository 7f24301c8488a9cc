#include "core/storage.hpp"

#include <cstdlib>

#include "core/errors.hpp"

namespace headrace {

std::shared_ptr<Storage> allocate_on_host(std::size_t bytes) {
  constexpr std::size_t kAlignment = 64;
  void* memory = std::aligned_alloc(kAlignment, round_up(std::max<std::size_t>(bytes, 1), kAlignment));
  if (memory == nullptr) refuse<OutOfMemoryError>("cannot allocate {} bytes of host memory", bytes);
  return std::make_shared<Storage>(Device::cpu(), address_of(memory),
                                   std::shared_ptr<void>(memory, std::free));
}

Tensor TensorAccess::make(std::shared_ptr<Storage> storage, std::size_t offset, Shape shape, Shape strides,
                          DType dtype) {
  Tensor tensor;
  tensor.data_ = pointer_to<void>(storage->address() + offset);
  tensor.storage_ = std::move(storage);
  tensor.strides_ = strides.empty() ? contiguous_strides(shape) : std::move(strides);
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  return tensor;
}

const Device& Tensor::device() const noexcept { return storage_->device(); }

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

bool is_contiguous(const Tensor& tensor) {
  const Shape dense = contiguous_strides(tensor.shape());
  for (std::size_t i = 0; i < dense.size(); ++i) {
    if (tensor.shape()[i] > 1 && tensor.strides()[i] != dense[i]) return false;
  }
  return true;
}

std::size_t bytes_of(const Shape& shape, DType dtype) {
  std::int64_t bytes = size_of(dtype);
  for (const std::int64_t length : shape) {
    if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) {
      refuse("no tensor can have the shape ({})", listed(shape));
    }
  }
  return static_cast<std::size_t>(bytes);
}

Extent extent_of(const Tensor& tensor) {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t i = 0; i < tensor.shape().size(); ++i) {
    if (tensor.shape()[i] == 0) return {address_of(tensor.data()), 0};
    const std::int64_t reach = (tensor.shape()[i] - 1) * tensor.strides()[i];
    (reach < 0 ? lowest : highest) += reach;
  }
  const int size = size_of(tensor.dtype());
  return {address_of(tensor.data()) + static_cast<Address>(lowest * size),
          static_cast<std::size_t>((highest - lowest + 1) * size)};
}

View view_of(const Tensor& pixels) {
  const Shape& strides = pixels.strides();
  const int size = size_of(pixels.dtype());
  const bool has_channels = strides.size() == 3;
  return {.origin = address_of(pixels.data()),
          .step_x = strides[1] * size,
          .step_y = strides[0] * size,
          .step_channel = has_channels ? strides[2] * size : 0,
          .dtype = pixels.dtype(),
          .channels = static_cast<std::int16_t>(has_channels ? pixels.shape()[2] : 1)};
}

}  // namespace headrace
