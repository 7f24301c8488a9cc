#include "runtime/tensor.hpp"

#include "graph/node.hpp"
#include "headrace/stack.hpp"
#include "runtime/devices.hpp"

namespace headrace {

Tensor Tensor::empty(Shape shape, DType dtype, const Device& device) {
  std::shared_ptr<Storage> storage = allocate_on(device, bytes_of(shape, dtype), {});
  return TensorAccess::make(std::move(storage), 0, std::move(shape), {}, dtype);
}

Tensor Tensor::wrap(void* data, Shape shape, Shape strides, DType dtype, const Device& device,
                    std::shared_ptr<void> owner, const Stream& stream) {
  bytes_of(shape, dtype);
  if (!strides.empty() && strides.size() != shape.size()) {
    refuse("Tensor: got {} strides for {} dimensions", strides.size(), shape.size());
  }
  if (address_of(data) % size_of(dtype) != 0)
    refuse("Tensor: {} data must be aligned to {} bytes", name_of(dtype), size_of(dtype));
  if (!device.is_cpu()) DeviceChoice("Tensor", std::nullopt, stream).require(device, "the array");
  return TensorAccess::make(backend_of(device).adopt(address_of(data), std::move(owner), stream), 0,
                            std::move(shape), std::move(strides), dtype);
}

Tensor copy_to(const Tensor& tensor, const Device& device, const Stream& stream) {
  const Device worker = device.is_cpu() ? tensor.device() : device;
  if (!worker.is_cpu()) DeviceChoice("Tensor.to", std::nullopt, stream).require(worker, "the copy");
  const Extent extent = extent_of(tensor);
  std::shared_ptr<Storage> storage = allocate_on(device, extent.bytes, stream);
  backend_of(worker).copy(TensorAccess::storage(tensor), extent.first, storage, extent.bytes, stream);
  Tensor copy = TensorAccess::make(std::move(storage), address_of(tensor.data()) - extent.first,
                                   tensor.shape(), tensor.strides(), tensor.dtype());
  TensorAccess::failures(copy) = tensor.failures();
  return copy;
}

std::optional<SharedTensor> share(const Tensor& tensor) {
  const Extent extent = extent_of(tensor);
  std::optional<cuda::SharedMemory> memory =
      with_room_on(tensor.device(), [&] { return cuda::share(TensorAccess::storage(tensor), extent); });
  if (!memory) return std::nullopt;
  return SharedTensor{*std::move(memory), address_of(tensor.data()) - extent.first, tensor.shape(),
                      tensor.strides(), tensor.dtype()};
}

Tensor receive(const SharedTensor& shared) {
  const Device device = device_on_gpu(cuda::ordinal_of(shared.memory));
  return TensorAccess::make(cuda::receive(shared.memory, device), shared.offset, shared.shape, shared.strides,
                            shared.dtype);
}

Tensor Tensor::to(const Device& device, const Stream& stream) const {
  if (device != this->device()) return copy_to(*this, device, stream);
  if (!device.is_cpu()) DeviceChoice("Tensor.to", std::nullopt, stream).require(device, "the tensor");
  make_ready_on(stream);
  return *this;
}

void Tensor::make_ready_on(const Stream& stream) const {
  backend_of(device()).make_ready_on(*storage_, stream);
}

Image Image::from_pixels(const Tensor& pixels, std::optional<Mode> mode, const Stream& stream) {
  const Image borrowed = adopt_pixels(pixels, mode);
  const Device& device = pixels.device();
  const ComputeOptions options{
      .device = device, .stream = device.is_cpu() ? Stream{} : stream, .layout = Layout::ChannelsLast};
  const Tensor copy =
      is_contiguous(pixels) ? copy_to(pixels, device, stream) : compute(Batch({borrowed}), options).front();
  // A caller who names no stream may go on to change the pixels on any stream, so wait for the copy.
  if (stream.handle() == 0) backend_of(device).wait_until_ready(*TensorAccess::storage(copy));
  return adopt_pixels(copy, mode);
}

}  // namespace headrace
