#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "backend/cuda/cuda.hpp"
#include "bindings/arrays.hpp"
#include "bindings/dlpack.hpp"
#include "runtime/devices.hpp"

namespace headrace::bindings {
namespace {

// An array as a protocol describes it.
struct Foreign {
  Address address = 0;
  Shape shape;
  Shape strides;
  std::optional<DType> dtype;
  bool read_only = false;
  /// The GPU, where the protocol names it.
  std::optional<int> ordinal;
  bool on_gpu = false;
  std::shared_ptr<void> owner;
  Stream ready_on;
};

template <class Matches>
std::optional<DType> find_dtype(Matches matches) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (matches(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  return std::nullopt;
}

// NumPy's interface, or CUDA's, which has the same fields.
Foreign from_interface(nb::handle array, const nb::dict& interface) {
  Foreign foreign;
  const auto typestr = nb::cast<std::string>(interface["typestr"]);
  foreign.dtype = find_dtype([&](DType dtype) {
    // Some libraries give single bytes an order.
    const char* own = typestr_of(dtype);
    return own != nullptr && (typestr == own || typestr == std::string("<") + (own + 1));
  });
  foreign.address = nb::cast<Address>(interface["data"][0]);
  foreign.read_only = nb::cast<bool>(nb::bool_(interface["data"][1]));
  foreign.shape = nb::cast<Shape>(interface["shape"]);
  if (const nb::object strides = interface.attr("get")("strides"); !strides.is_none() && foreign.dtype) {
    for (const std::int64_t stride : nb::cast<Shape>(strides)) {
      if (stride % size_of(*foreign.dtype) != 0) refuse("an array's strides must be whole elements");
      foreign.strides.push_back(stride / size_of(*foreign.dtype));
    }
  }
  foreign.owner = hold(array);
  return foreign;
}

// For memory whose interface names no stream, as torch's never does: the stream that its library works on
// now.
Stream likely_producer(Address address, const Stream& given) {
  if (given.handle() != 0 || address == 0) return given;
  const Device device = without_gil([&] { return device_of_memory(address); });
  if (device.context() != 0) return given;
  const nb::object streams = neighbours().attr("current_streams")(device.ordinal());
  for (const nb::handle stream : streams) {
    if (const auto handle = nb::cast<std::uintptr_t>(stream); handle > 1) return Stream::wrap(handle, device);
  }
  return given;
}

Foreign from_cuda_interface(nb::handle array, const Stream& stream) {
  const nb::dict interface = array.attr("__cuda_array_interface__");
  if (!interface.attr("get")("mask").is_none()) refuse("masked arrays are not supported");
  Foreign foreign = from_interface(array, interface);
  foreign.on_gpu = true;
  const nb::object producer = interface.attr("get")("stream");
  foreign.ready_on = producer.is_none() ? likely_producer(foreign.address, stream) : to_stream(producer);
  return foreign;
}

template <class Managed>
Foreign from_capsule(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (managed == nullptr) throw nb::python_error();
  Foreign foreign;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->major != 1) refuse("the array uses DLPack {}, but only version 1 is known", managed->major);
    // A write to a copy would never reach the array.
    foreign.read_only = (managed->flags & (dlpack::kReadOnly | dlpack::kCopied)) != 0;
  }
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  foreign.owner = released_with_gil<Managed>(managed, [](Managed* held) {
    if (held->deleter != nullptr) held->deleter(held);
  });
  const dlpack::Array& array = managed->array;
  foreign.address = address_of(array.data) + array.byte_offset;
  foreign.shape.assign(array.shape, array.shape + array.ndim);
  if (array.strides != nullptr) foreign.strides.assign(array.strides, array.strides + array.ndim);
  foreign.dtype = find_dtype([&](DType dtype) { return dlpack::type_of(dtype) == array.dtype; });
  if (array.device.device_type == dlpack::kCuda) foreign.ordinal = array.device.device_id;
  return foreign;
}

Foreign from_any_capsule(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::kName) != 0
             ? from_capsule<dlpack::Versioned>(capsule)
             : from_capsule<dlpack::Legacy>(capsule);
}

// DLPack's type and number of the device. To answer for a tensor on the CPU, torch asks CUDA whether it is
// pinned, which fails in a forked worker. That makes no difference here.
nb::object dlpack_device_of(nb::handle array) {
  if (nb::getattr(array, "is_cpu", nb::none()).ptr() == Py_True) return nb::make_tuple(+dlpack::kCpu, 0);
  return array.attr("__dlpack_device__")();
}

Foreign from_dlpack(nb::handle array, const Stream& stream, const char* what) {
  const nb::object place = dlpack_device_of(array);
  const int kind = nb::cast<int>(nb::int_(place[0]));
  const bool on_gpu = kind == dlpack::kCuda || kind == dlpack::kManaged;
  if (!on_gpu && kind != dlpack::kCpu && kind != dlpack::kPinnedHost) {
    refuse<DeviceError>("{} is on a device of DLPack type {}, but must be on the CPU or a CUDA GPU", what,
                        kind);
  }
  // torch refuses the per-thread default stream. Our work waits for the array on whichever it is ready.
  const Stream ready_on = is_default_stream(stream.handle()) ? Stream::wrap(0, stream.device()) : stream;
  std::shared_ptr<void> entered;
  std::optional<int> ordinal;
  if (on_gpu) {
    ordinal = nb::cast<int>(place[1]);
    const bool stream_fits = stream.device() && stream.device()->ordinal() == ordinal;
    const Device device = stream_fits ? *stream.device() : device_on_gpu(*ordinal);
    DeviceChoice(what, std::nullopt, stream).require(device, "the array");
    // The producer makes our stream wait for its current one, which would draw ours into a capture there.
    entered = without_gil([&] { return cuda::enter(device); });
    cuda::refuse_capture(ready_on.handle());
    const nb::object producers = neighbours().attr("current_streams")(*ordinal);
    for (const nb::handle producer : producers) {
      if (const auto handle = nb::cast<std::uintptr_t>(producer); handle > 1) cuda::refuse_capture(handle);
    }
  }
  const nb::object capsule =
      neighbours().attr("capsule_of")(array, ordinal, std::max<std::uintptr_t>(ready_on.handle(), 1));
  Foreign foreign = from_any_capsule(capsule);
  foreign.ordinal = ordinal;
  foreign.on_gpu = ordinal.has_value();
  foreign.ready_on = ready_on;
  return foreign;
}

Foreign describe(nb::handle array, const Stream& stream, const char* what) {
  // JAX and CuPy offer the buffer protocol also for arrays on a GPU, and then fail.
  const bool on_gpu = nb::hasattr(array, "__dlpack_device__") &&
                      nb::cast<int>(nb::int_(dlpack_device_of(array)[0])) != dlpack::kCpu;
  if (!on_gpu && PyObject_CheckBuffer(array.ptr()) != 0) {
    const nb::object view = nb::module_::import_("numpy").attr("asarray")(array);
    return from_interface(view, view.attr("__array_interface__"));
  }
  if (nb::hasattr(array, "__dlpack__")) return from_dlpack(array, stream, what);
  if (nb::hasattr(array, "__cuda_array_interface__")) return from_cuda_interface(array, stream);
  throw nb::type_error(
      fmt::format(
          "{} is a {}, but must be an array of NumPy, or one with __dlpack__ or __cuda_array_interface__",
          what, nb::inst_name(array).c_str())
          .c_str());
}

Tensor import_foreign(nb::handle array, const Foreign& foreign, const Stream& stream, Access access,
                      const char* what) {
  if (!foreign.dtype && access == Access::Hold)
    refuse("{} has the type {}, but must hold numbers", what,
           nb::str(nb::getattr(array, "dtype", nb::str("?"))).c_str());
  if (!foreign.dtype || (access != Access::Hold && !is_pixel_type(*foreign.dtype))) {
    refuse("{} has the type {}, but must be uint8, uint16, int32, int64, float16, bfloat16 or float32", what,
           nb::str(nb::getattr(array, "dtype", nb::str("?"))).c_str());
  }
  return without_gil([&] {
    const Device device = !foreign.on_gpu        ? Device::cpu()
                          : foreign.address != 0 ? device_of_memory(foreign.address)
                          : foreign.ordinal      ? device_on_gpu(*foreign.ordinal)
                                                 : default_device();
    if (!device.is_cpu()) DeviceChoice(what, std::nullopt, stream).require(device, "the array");
    Tensor tensor = Tensor::wrap(pointer_to<void>(foreign.address), foreign.shape, foreign.strides,
                                 *foreign.dtype, device, foreign.owner, foreign.ready_on);
    TensorAccess::storage(tensor)->read_only = foreign.read_only;
    return tensor;
  });
}

}  // namespace

Tensor import_array(nb::handle array, const Stream& stream, Access access, const char* what) {
  Tensor tensor = nb::isinstance<Tensor>(array)
                      ? nb::cast<Tensor>(array)
                      : import_foreign(array, describe(array, stream, what), stream, access, what);
  if (access == Access::Write && TensorAccess::storage(tensor)->read_only)
    refuse("{} is read-only, or exports only a copy of itself; give an array that may be written", what);
  return tensor;
}

Tensor import_capsule(nb::handle capsule, const Stream& stream, const char* what) {
  Foreign foreign = from_any_capsule(capsule);
  foreign.on_gpu = foreign.ordinal.has_value();
  foreign.ready_on = stream;
  return import_foreign(capsule, foreign, stream, Access::Write, what);
}

}  // namespace headrace::bindings
