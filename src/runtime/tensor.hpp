// Copies of tensors.
#pragma once

#include "headrace/tensor.hpp"

namespace headrace {

/// A copy on `device`, with the same strides, also where the tensor is there already.
Tensor copy_to(const Tensor& tensor, const Device& device, const Stream& stream);

}  // namespace headrace
