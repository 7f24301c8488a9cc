// What stands behind CV-CUDA's containers: streams, memory, and copies of images that others may change.
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "backend/cuda/cuda.hpp"
#include "bindings/arrays.hpp"
#include "core/storage.hpp"
#include "graph/node.hpp"
#include "graph/record_cvcuda_colour.hpp"
#include "headrace/stack.hpp"
#include "runtime/devices.hpp"
#include "runtime/direct.hpp"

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

// A plan's early stages wait only until their sources are ready. So a tensor that is read where it lies
// becomes a source that is ready after all that is now on `stream`.
Tensor as_it_is_now(const Tensor& tensor, const Stream& stream) {
  if (tensor.device().is_cpu()) return tensor;
  return without_gil([&] {
    tensor.make_ready_on(stream);
    return Tensor::wrap(tensor.data(), tensor.shape(), tensor.strides(), tensor.dtype(), tensor.device(),
                        TensorAccess::storage(tensor), stream);
  });
}

Tensor copy_of_block(const Tensor& tensor, const Stream& stream) {
  Tensor copy = without_gil([&] {
    Tensor made = TensorAccess::make(allocate_on(tensor.device(), extent_of(tensor).bytes, stream), 0,
                                     tensor.shape(), {}, tensor.dtype());
    direct::copy(made, tensor, stream);
    return made;
  });
  release_inputs(copy, stream);
  return copy;
}

std::vector<Image> snapshot_images(const std::vector<Tensor>& tensors, const std::vector<Tensor>& written,
                                   nb::handle stream) {
  const Stream queue = to_stream(stream);
  const bool must_copy =
      written.empty() || std::ranges::any_of(tensors, [&](const Tensor& read) {
        return std::ranges::any_of(written, [&](const Tensor& one) { return direct::overlap(read, one); });
      });
  // One block of memory is copied far faster than its images are, one pixel at a time.
  const bool is_block = must_copy && tensors.size() == 1 && is_contiguous(tensors[0]);
  std::vector<Image> images;
  std::vector<DType> dtypes;
  for (const Tensor& nhwc : tensors) {
    add_images(is_block ? copy_of_block(nhwc, queue) : must_copy ? nhwc : as_it_is_now(nhwc, queue), images);
    dtypes.resize(images.size(), nhwc.dtype());
  }
  if (images.empty()) refuse("the tensor holds no images");
  if (must_copy && !is_block) {
    const ComputeOptions options{
        .device = tensors[0].device(), .stream = queue, .layout = Layout::ChannelsLast};
    const std::vector<Tensor> copies = without_gil([&] { return compute(Batch(images), options); });
    release_inputs(copies[0], queue);  // One job makes all the copies.
    for (std::size_t i = 0; i < images.size(); ++i) images[i] = adopt_pixels(copies[i], std::nullopt);
  }
  for (std::size_t i = 0; i < images.size(); ++i) images[i] = from_bits(images[i], dtypes[i]);
  return images;
}

}  // namespace

void bind_compat_arrays(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "snapshot", snapshot_images, "tensors"_a, "written"_a, "stream"_a.none(),
      "Nodes for a copy of the images of NHWC tensors. If they serve only to fill the tensors `written`, "
      "and lie apart from those, nothing is copied.");
  module.def(
      "release_inputs",
      [](const Tensor& written, nb::handle stream) { release_inputs(written, to_stream(stream)); },
      "written"_a, "stream"_a.none(), "Lets the caller change what was read to fill `written`.");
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
