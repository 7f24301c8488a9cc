// What stands behind CV-CUDA's containers: streams, memory, and copies of images that others may change.
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "backend/cuda/cuda.hpp"
#include "bindings/arrays.hpp"
#include "core/storage.hpp"
#include "graph/node.hpp"
#include "graph/record_cvcuda_colour.hpp"
#include "headrace/stack.hpp"
#include "runtime/devices.hpp"

namespace headrace::bindings {
namespace {

void add_images(const Tensor& nhwc, std::vector<Image>& images) {
  if (nhwc.shape().size() != 4) refuse("the shape is ({}), but must be NHWC", listed(nhwc.shape()));
  const Shape shape(nhwc.shape().begin() + 1, nhwc.shape().end());
  const Shape strides(nhwc.strides().begin() + 1, nhwc.strides().end());
  const std::shared_ptr<Storage>& storage = TensorAccess::storage(nhwc);
  const Tensor bits = TensorAccess::make(storage, address_of(nhwc.data()) - storage->address(), nhwc.shape(),
                                         nhwc.strides(), ops::carrying({}, nhwc.dtype()).dtype);
  for (std::int64_t i = 0; i < nhwc.shape()[0]; ++i)
    images.push_back(adopt_pixels(strided_view(bits, shape, strides, i * nhwc.strides()[0]), std::nullopt));
}

nb::tuple snapshot_images(const std::vector<Tensor>& tensors, nb::handle stream) {
  std::vector<Image> images;
  std::vector<DType> dtypes;
  for (const Tensor& nhwc : tensors) {
    add_images(nhwc, images);
    dtypes.resize(images.size(), nhwc.dtype());
  }
  if (images.empty()) refuse("the tensor holds no images");
  const ComputeOptions options{
      .device = tensors[0].device(), .stream = to_stream(stream), .layout = Layout::ChannelsLast};
  const std::vector<Tensor> copies = without_gil([&] {
    std::vector<Tensor> made = compute(Batch(images), options);
    // A caller who names no stream may go on to change the pixels on any stream. One job makes all the
    // copies.
    if (options.stream.handle() == 0)
      backend_of(made[0].device()).wait_until_ready(*TensorAccess::storage(made[0]));
    return made;
  });
  for (std::size_t i = 0; i < images.size(); ++i)
    images[i] = from_bits(adopt_pixels(copies[i], std::nullopt), dtypes[i]);
  return nb::make_tuple(images, copies[0]);
}

}  // namespace

void bind_compat_arrays(nb::module_& module) {
  using namespace nb::literals;
  module.def("snapshot", snapshot_images, "tensors"_a, "stream"_a.none(),
             "Copies the images of NHWC tensors in one job, and gives their nodes and the first copy.",
             nb::sig("def snapshot(tensors: collections.abc.Sequence[Tensor], stream: object) -> "
                     "tuple[list[Node], Tensor]"));
  module.def(
      "stream_handle", [](nb::handle stream) { return to_stream(stream).handle(); }, "stream"_a.none());
  module.def("synchronize_stream", [](nb::handle stream) {
    const Stream queue = to_stream(stream);
    without_gil([&] { queue.synchronize(); });
  });
  module.def(
      "in_context",
      [](const Device& device, nb::handle function) {
        const std::shared_ptr<void> entered = without_gil([&] { return cuda::enter(device); });
        return function();
      },
      "Calls a function while the GPU's context is current, as another library's kernels need.",
      nb::sig("def in_context(device: Device, function: object, /) -> typing.Any"));
  module.def("strides_of", [](const Tensor& tensor) { return to_python(tensor.strides()); });
  module.def(
      "hold_array", [](nb::handle array) { return import_array(array, {}, Access::Hold, "the buffer"); },
      "As `Tensor(array)`, for any type of number.");
  module.def(
      "strided_view", strided_view,
      "The tensor's memory with a shape and strides, from an element on. Nothing checks that they fit.");
  module.def("empty", [](const Shape& shape, std::string_view dtype, const Device& device) {
    const DType type = any_dtype_named(dtype);
    return without_gil([&] { return Tensor::empty(shape, type, device); });
  });
}

}  // namespace headrace::bindings
