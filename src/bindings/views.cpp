// Tensors that share another's memory.
#include <nanobind/stl/vector.h>

#include "bindings/arrays.hpp"
#include "core/errors.hpp"
#include "core/storage.hpp"

namespace headrace::bindings {
namespace {

Tensor with_axes(const Tensor& tensor, const std::vector<int>& axes) {
  Shape shape;
  Shape strides;
  for (const int axis : axes) {
    shape.push_back(axis < 0 ? 1 : tensor.shape().at(static_cast<std::size_t>(axis)));
    strides.push_back(axis < 0 ? 1 : tensor.strides().at(static_cast<std::size_t>(axis)));
  }
  return strided_view(tensor, std::move(shape), std::move(strides));
}

Tensor with_shape(const Tensor& tensor, Shape shape) {
  if (bytes_of(shape, tensor.dtype()) != bytes_of(tensor.shape(), tensor.dtype()))
    refuse("reshape: ({}) and ({}) differ in their number of elements", listed(tensor.shape()),
           listed(shape));
  Shape strides(shape.size(), 1);
  // From the right, each new dimension takes its share of a run of old ones that follow each other in memory.
  std::size_t old = tensor.shape().size();
  std::int64_t run = 1;
  std::int64_t step = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    while (shape[d] > 0 && run % shape[d] != 0) {
      const std::int64_t length = tensor.shape()[--old];
      if (run == 1) step = tensor.strides()[old];
      if (length > 1 && tensor.strides()[old] != step * run)
        refuse("reshape: the tensor's strides allow no view of shape ({}); make it contiguous",
               listed(shape));
      run *= length;
    }
    strides[d] = step;
    step *= shape[d];
    run /= std::max<std::int64_t>(shape[d], 1);
  }
  return strided_view(tensor, std::move(shape), std::move(strides));
}

/// A view without one dimension, whose length is 1.
Tensor squeezed(const Tensor& tensor, std::ptrdiff_t axis) {
  Shape shape = tensor.shape();
  Shape strides = tensor.strides();
  if (shape.at(static_cast<std::size_t>(axis)) != 1) refuse("stack: a mask must have one channel");
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
  Tensor view = strided_view(tensor, std::move(shape), std::move(strides));
  TensorAccess::failures(view) = tensor.failures();
  return view;
}

}  // namespace

Tensor strided_view(const Tensor& tensor, Shape shape, Shape strides, std::int64_t first) {
  const std::shared_ptr<Storage>& storage = TensorAccess::storage(tensor);
  const Address start = address_of(tensor.data()) + static_cast<Address>(first * size_of(tensor.dtype()));
  return TensorAccess::make(storage, start - storage->address(), std::move(shape), std::move(strides),
                            tensor.dtype());
}

void bind_views(nb::module_& module) {
  module.def("with_axes", with_axes,
             "A view with these of the tensor's dimensions, where -1 is a new one of length 1.");
  module.def("with_shape", with_shape, "A view in another shape.");
  module.def("squeezed", squeezed);
}

}  // namespace headrace::bindings
