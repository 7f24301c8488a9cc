// What stands behind CV-CUDA's containers: streams, memory, and copies of images that others may change.
#include <nanobind/stl/vector.h>

#include "bindings/arrays.hpp"
#include "core/storage.hpp"
#include "graph/node.hpp"
#include "headrace/stack.hpp"
#include "runtime/devices.hpp"

namespace headrace::bindings {
namespace {

void add_images(const Tensor& nhwc, std::vector<Image>& images) {
  if (nhwc.shape().size() != 4) refuse("the shape is ({}), but must be NHWC", listed(nhwc.shape()));
  const Shape shape(nhwc.shape().begin() + 1, nhwc.shape().end());
  const Shape strides(nhwc.strides().begin() + 1, nhwc.strides().end());
  for (std::int64_t i = 0; i < nhwc.shape()[0]; ++i)
    images.push_back(adopt_pixels(strided_view(nhwc, shape, strides, i * nhwc.strides()[0]), std::nullopt));
}

nb::tuple snapshot_images(const std::vector<Tensor>& tensors, nb::handle stream) {
  std::vector<Image> images;
  for (const Tensor& nhwc : tensors) add_images(nhwc, images);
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
  for (std::size_t i = 0; i < images.size(); ++i) images[i] = adopt_pixels(copies[i], std::nullopt);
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
  module.def("strides_of", [](const Tensor& tensor) { return to_python(tensor.strides()); });
  module.def("empty", [](const Shape& shape, nb::handle dtype, const Device& device) {
    const DType type = *to_dtype(dtype);
    return without_gil([&] { return Tensor::empty(shape, type, device); });
  });
}

}  // namespace headrace::bindings
