#include "backend/cuda/cuda.hpp"
#include "bindings/arrays.hpp"
#include "bindings/dlpack.hpp"
#include "core/errors.hpp"
#include "core/storage.hpp"
#include "runtime/devices.hpp"
#include "runtime/tensor.hpp"

namespace headrace::bindings {
namespace {

constexpr int kLegacyStream = 1;

bool is_read_only(const Tensor& tensor) { return TensorAccess::storage(tensor)->read_only; }

template <class Managed>
nb::object make_capsule(const Tensor& tensor, std::uint64_t flags) {
  auto held = std::make_unique<Tensor>(tensor);
  auto managed = std::make_unique<Managed>();
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) managed->flags = flags;
  dlpack::Array& array = managed->array;
  array.data = held->data();
  array.device = {held->device().is_cpu() ? dlpack::kCpu : dlpack::kCuda,
                  std::max(held->device().ordinal(), 0)};
  array.ndim = static_cast<std::int32_t>(held->shape().size());
  array.dtype = dlpack::type_of(held->dtype());
  array.shape = const_cast<std::int64_t*>(held->shape().data());
  array.strides = const_cast<std::int64_t*>(held->strides().data());
  // Freeing a tensor calls neither CUDA nor, for our own memory, Python, so any thread may do it at any time.
  managed->deleter = [](Managed* self) {
    delete static_cast<Tensor*>(self->context);
    delete self;
  };
  PyObject* capsule = PyCapsule_New(managed.get(), Managed::kName, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::kName) == 0) return;  // A consumer has taken it.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::kName));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  managed.release()->context = held.release();
  return nb::steal(capsule);
}

// An interface does not tell us where its consumer reads, and torch ignores the stream that it names.
void make_ready_for_neighbours(const Tensor& tensor) {
  const nb::object streams = neighbours().attr("current_streams")(tensor.device().ordinal());
  for (const nb::handle stream : streams) {
    const auto handle = nb::cast<std::uintptr_t>(stream);
    without_gil(
        [&] { tensor.make_ready_on(Stream::wrap(handle, device_on_gpu(tensor.device().ordinal()))); });
  }
}

// JAX ignores a default stream that an interface names, and reads on streams that it does not show.
void make_ready_for_jax(const Tensor& tensor) {
  if (nb::module_::import_("sys").attr("modules").attr("get")("jax").is_none()) return;
  without_gil([&] { Stream::wrap(kLegacyStream, tensor.device()).synchronize(); });
}

}  // namespace

void release_inputs(const Tensor& written, const Stream& stream) {
  if (written.device().is_cpu()) return;
  if (stream.handle() == 0)
    return without_gil(
        [&] { backend_of(written.device()).wait_until_ready(*TensorAccess::storage(written)); });
  without_gil([&] { written.make_ready_on({}); });
  make_ready_for_neighbours(written);
}

const char* typestr_of(DType dtype) {
  constexpr std::array<const char*, kDTypeCount> kTypestrs = {"|u1", "<i4", "<i8", "<f2",  nullptr,
                                                              "<f4", "<u2", "|i1", "<i2",  "<u4",
                                                              "<u8", "<f8", "<c8", "<c16", "|b1"};
  return kTypestrs.at(static_cast<std::size_t>(dtype));
}

nb::tuple dlpack_device(const Device& device) {
  return device.is_cpu() ? nb::make_tuple(dlpack::kCpu, 0) : nb::make_tuple(dlpack::kCuda, device.ordinal());
}

nb::object export_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, nb::handle copy) {
  Device device = tensor.device();
  if (!dl_device.is_none() && !dlpack_device(device).equal(nb::tuple(dl_device))) {
    const int kind = nb::cast<int>(nb::int_(dl_device[0]));
    if (kind != dlpack::kCpu && kind != dlpack::kCuda)
      throw nb::buffer_error("a Tensor can go only to the CPU or a CUDA device");
    if (copy.is(Py_False)) throw nb::buffer_error("a Tensor cannot go to another device without a copy");
    device = kind == dlpack::kCpu ? Device::cpu() : Device::cuda(nb::cast<int>(dl_device[1]));
  }
  const bool copies = copy.is(Py_True) || device != tensor.device();
  const bool waits = !device.is_cpu() && !stream.equal(nb::int_(-1));
  const Stream consumer = waits ? to_stream(stream) : Stream{};
  const Tensor result = without_gil([&] {
    Tensor chosen = copies ? copy_to(tensor, device, {}) : tensor;
    if (waits) chosen.make_ready_on(consumer);
    return chosen;
  });
  if (max_version.is_none() || nb::cast<int>(max_version[0]) < 1) {
    if (is_read_only(result))
      throw nb::buffer_error(
          "the Tensor is read-only, which DLPack can say only from version 1 on; pass max_version=(1, 0), or "
          "export copy.copy(tensor)");
    return make_capsule<dlpack::Legacy>(result, 0);
  }
  return make_capsule<dlpack::Versioned>(
      result, (copies ? dlpack::kCopied : 0) | (is_read_only(result) ? dlpack::kReadOnly : 0));
}

nb::dict export_cuda_array(const Tensor& tensor) {
  if (tensor.device().is_cpu())
    throw nb::attribute_error("a Tensor on the CPU has no __cuda_array_interface__");
  if (typestr_of(tensor.dtype()) == nullptr) {
    throw nb::attribute_error(
        "__cuda_array_interface__ has no bfloat16; use DLPack, as in torch.from_dlpack(tensor)");
  }
  without_gil([&] { tensor.make_ready_on({}); });
  make_ready_for_neighbours(tensor);
  make_ready_for_jax(tensor);
  Shape strides = tensor.strides();
  for (std::int64_t& stride : strides) stride *= size_of(tensor.dtype());
  nb::dict interface;
  interface["version"] = 3;
  interface["shape"] = to_python(tensor.shape());
  interface["strides"] = is_contiguous(tensor) ? nb::none() : nb::object(to_python(strides));
  interface["typestr"] = typestr_of(tensor.dtype());
  interface["data"] =
      nb::make_tuple(extent_of(tensor).bytes == 0 ? 0 : address_of(tensor.data()), is_read_only(tensor));
  interface["stream"] = kLegacyStream;
  return interface;
}

nb::object export_bits(const Tensor& tensor) {
  const Tensor host = without_gil([&] { return tensor.to(Device::cpu()); });
  const bool as_bits = host.dtype() == DType::BFloat16;
  const std::vector<std::size_t> shape(host.shape().begin(), host.shape().end());
  nb::object array = nb::cast(
      nb::ndarray<nb::numpy>(host.data(), shape.size(), shape.data(), nb::cast(host), host.strides().data(),
                             as_bits ? nb::dtype<std::uint16_t>() : dlpack::type_of(host.dtype())));
  if (is_read_only(host)) array.attr("flags").attr("writeable") = false;
  return array;
}

nb::object export_numpy(const Tensor& tensor) {
  const nb::object array = export_bits(tensor);
  return tensor.dtype() == DType::BFloat16
             ? (array.attr("astype")("uint32") << nb::int_(16)).attr("view")("float32")
             : array;
}

}  // namespace headrace::bindings
