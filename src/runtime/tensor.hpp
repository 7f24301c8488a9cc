// Copies of tensors.
#pragma once

#include "backend/cuda/cuda.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

/// A copy on `device`, with the same strides, also where the tensor is there already.
Tensor copy_to(const Tensor& tensor, const Device& device, const Stream& stream);

/// A tensor on its way to another process.
struct SharedTensor {
  cuda::SharedMemory memory;
  std::size_t offset;
  Shape shape;
  Shape strides;
  DType dtype;
};

/// A finished copy of a GPU's tensor, or nothing where the system cannot share GPU memory.
std::optional<SharedTensor> share(const Tensor& tensor);
/// The tensor, on the same GPU under this process's ordinal. It needs neither the file nor the sender again.
Tensor receive(const SharedTensor& shared);

}  // namespace headrace
