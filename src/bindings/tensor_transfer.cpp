// What headrace._runtime._tensor_transfer needs to pickle a Tensor and to send it to another process.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/arrays.hpp"
#include "core/errors.hpp"
#include "runtime/tensor.hpp"

namespace headrace::bindings {
namespace {

Tensor with_failures(Tensor tensor, nb::handle failures) {
  for (const nb::handle failure : failures) {
    TensorAccess::failures(tensor).emplace_back(from_text(failure[0]), from_text(failure[1]),
                                                nb::cast<std::int64_t>(failure[2]));
  }
  return tensor;
}

Tensor tensor_from_bytes(const nb::bytes& data, const Device& device, const Shape& shape, nb::handle dtype,
                         nb::handle failures) {
  const DType type = *to_dtype(dtype);
  if (const std::size_t bytes = bytes_of(shape, type); bytes != data.size())
    refuse("a pickled Tensor is damaged: it has {} bytes, but its shape needs {}", data.size(), bytes);
  const Tensor view = Tensor::wrap(const_cast<void*>(data.data()), shape, {}, type, Device::cpu());
  return with_failures(without_gil([&] { return copy_to(view, device, {}); }), failures);
}

nb::object share_tensor(const Tensor& tensor) {
  const std::optional<SharedTensor> shared = without_gil([&] { return share(tensor); });
  if (!shared) return nb::none();
  const cuda::SharedMemory& memory = shared->memory;
  return nb::make_tuple(memory.file, memory.bytes, memory.gpu, shared->offset, to_python(shared->strides));
}

Tensor receive_tensor(int file, std::size_t bytes, const std::string& gpu, std::size_t offset,
                      const Shape& strides, const Shape& shape, nb::handle dtype, nb::handle failures) {
  const SharedTensor shared{{file, bytes, gpu}, offset, shape, strides, *to_dtype(dtype)};
  return with_failures(without_gil([&] { return receive(shared); }), failures);
}

}  // namespace

void bind_tensor_transfer(nb::module_& module) {
  module.def(
      "tensor_bytes", [](const Tensor& tensor) { return export_bits(tensor).attr("tobytes")(); },
      nb::sig("def tensor_bytes(tensor: Tensor, /) -> bytes"));
  module.def("tensor_from_bytes", tensor_from_bytes);
  module.def(
      "share_tensor", share_tensor,
      nb::sig("def share_tensor(tensor: Tensor, /) -> tuple[int, int, str, int, tuple[int, ...]] | None"));
  module.def("receive_tensor", receive_tensor);
}

}  // namespace headrace::bindings
