// Device and Stream, and their spellings in other libraries.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "backend/cuda/cuda.hpp"
#include "bindings/bindings.hpp"
#include "core/errors.hpp"
#include "runtime/devices.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

// A handle as an integer, a ctypes pointer, or an object of pycuda or cuda.bindings.
std::optional<std::uintptr_t> to_handle(nb::handle object) {
  if (nb::isinstance<nb::bool_>(object) || nb::isinstance<nb::float_>(object)) return std::nullopt;
  if (nb::hasattr(object, "__index__") || nb::hasattr(object, "__int__")) {
    std::uintptr_t handle = 0;
    return nb::try_cast(nb::int_(object), handle) ? std::optional(handle) : std::nullopt;
  }
  for (const char* name : {"cuda_stream", "native_handle", "ptr", "handle", "value"}) {
    if (!nb::hasattr(object, name)) continue;
    const nb::object inner = object.attr(name);
    return inner.is_none() ? 0 : to_handle(inner);
  }
  return std::nullopt;
}

// The GPU that a default stream's object names. Its handle cannot say.
std::optional<Device> device_of_default_stream(nb::handle stream) {
  const nb::object index = nb::getattr(stream, "device_index", nb::getattr(stream, "device_id", nb::none()));
  int ordinal = -1;
  return nb::try_cast(index, ordinal) && ordinal >= 0 ? std::optional(device_on_gpu(ordinal)) : std::nullopt;
}

Device device_or_default(nb::handle device) {
  const std::optional<Device> given = to_device(device);
  return given ? *given : without_gil(default_device);
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device",
                     "The CPU, or one CUDA context on one GPU. \"cuda:1\" is that GPU's primary context, "
                     "which torch uses too.\n\n"
                     "`ordinal` counts the GPUs that this process sees, and is all that a pickle keeps, so "
                     "send `uuid` to other processes. `physical_index` is the one that nvidia-smi shows, or "
                     "None without NVML. `type` is \"cpu\" or \"cuda\".")
      .def(
          "__init__", [](Device* self, nb::handle device) { new (self) Device(device_or_default(device)); },
          "device"_a.none())
      .def_static(
          "from_context",
          [](nb::handle handle) {
            const std::optional<std::uintptr_t> context = to_handle(handle);
            if (!context) throw nb::type_error("Device.from_context: expected a CUDA context or its handle");
            return Device::from_context(*context);
          },
          "handle"_a,
          "The device of a CUDA context that you made. Keep the context alive, and call `empty_cache` before "
          "you destroy it.")
      .def_prop_ro(
          "type", [](const Device& self) { return self.is_cpu() ? "cpu" : "cuda"; },
          nb::sig("def type(self) -> typing.Literal['cpu', 'cuda']"))
      .def_prop_ro(
          "ordinal",
          [](const Device& self) { return self.is_cpu() ? std::nullopt : std::optional(self.ordinal()); })
      .def_prop_ro("name", &Device::name, nb::call_guard<GilReleased>())
      .def_prop_ro("uuid", &Device::uuid, nb::call_guard<GilReleased>())
      .def_prop_ro("physical_index", &Device::physical_index, nb::call_guard<GilReleased>())
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__",
           [](const Device& self) { return static_cast<std::int64_t>(self.context()) + self.ordinal() + 1; })
      .def("__str__", &Device::str)
      .def("__repr__", [](const Device& self) { return fmt::format("Device('{}')", self.str()); })
      .def(
          "__reduce__",
          [](const Device& self) {
            if (self.context() != 0)
              throw nb::type_error("a Device made from a context means nothing in another process");
            return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.str()));
          },
          nb::sig("def __reduce__(self) -> tuple[object, tuple[str]]"));
}

void bind_stream(nb::module_& module) {
  nb::class_<Stream>(module, "Stream",
                     "A new non-blocking queue of work on a device.\n\n"
                     "Wherever a stream is taken, one of torch, CuPy, pycuda or cuda.core works too, and so "
                     "does a handle. A stream decides the device, except for the handles 0, 1 and 2, which "
                     "exist in every context. A green context's stream counts as one of the primary context.")
      .def(
          "__init__",
          [](Stream* self, nb::handle device) {
            const Device chosen = device_or_default(device);
            without_gil([&] { new (self) Stream(chosen); });
          },
          "device"_a = nb::none())
      .def_prop_ro("device", [](const Stream& self) { return self.device(); })
      .def_prop_ro("handle", &Stream::handle)
      .def("synchronize", &Stream::synchronize, nb::call_guard<GilReleased>(),
           "Waits for all work queued so far.")
      .def(
          "__cuda_stream__", [](const Stream& self) { return nb::make_tuple(0, self.handle()); },
          nb::sig("def __cuda_stream__(self) -> tuple[int, int]"));
}

}  // namespace

std::optional<Device> to_device(nb::handle device) {
  if (device.is_none()) return std::nullopt;
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device);
  // CuPy's devices have an id and cuda.core's a device_id. torch's print as we read them.
  const nb::object number = nb::getattr(device, "device_id", nb::getattr(device, "id", device));
  const std::string text = nb::str(number).c_str();
  return without_gil([&] { return Device::parse(text); });
}

Stream to_stream(nb::handle stream) {
  if (stream.is_none()) return {};
  if (nb::isinstance<Stream>(stream)) return nb::cast<Stream>(stream);
  nb::object inner = nb::borrow(stream);
  if (nb::hasattr(stream, "__cuda_stream__")) {
    const nb::object protocol = stream.attr("__cuda_stream__");
    inner = (PyCallable_Check(protocol.ptr()) != 0 ? protocol() : protocol)[1];
  }
  const std::optional<std::uintptr_t> handle = to_handle(inner);
  if (!handle) {
    throw nb::type_error(
        fmt::format(
            "stream is {}, but must be a stream of Headrace, torch, CuPy, pycuda or cuda.core, or a handle",
            nb::repr(stream).c_str())
            .c_str());
  }
  return Stream::wrap(*handle, is_default_stream(*handle) ? device_of_default_stream(stream) : std::nullopt);
}

void bind_devices(nb::module_& module) {
  bind_device(module);
  bind_stream(module);
  nb::class_<MemoryInfo>(module, "MemoryInfo", "Bytes of a device's memory that Headrace holds.")
      .def_ro("in_use", &MemoryInfo::in_use)
      .def_ro("reserved", &MemoryInfo::reserved)
      .def_ro("peak", &MemoryInfo::peak)
      .def("__repr__", [](const MemoryInfo& self) {
        return fmt::format("MemoryInfo(in_use={}, reserved={}, peak={})", self.in_use, self.reserved,
                           self.peak);
      });
  module.def("default_device", default_device, nb::call_guard<GilReleased>(),
             "The thread's current CUDA context, else the only GPU, GPU LOCAL_RANK, GPU 0, or the CPU "
             "without one. It starts CUDA.\n\n"
             "Where LOCAL_RANK names a visible GPU, the current context counts only if you made it, or if "
             "the thread has selected a GPU other than 0. The reason is that torch also changes the context "
             "when a program merely uses a GPU.");
  module.def(
      "memory_info",
      [](nb::handle device) {
        const Device chosen = device_or_default(device);
        return without_gil([&] { return memory_info(chosen); });
      },
      "device"_a = nb::none(),
      "The bytes that Headrace holds on a device: `in_use`, `reserved` and their `peak`.");
  module.def(
      "empty_cache",
      [](nb::handle device) {
        const Device chosen = device_or_default(device);
        without_gil([&] { empty_cache(chosen); });
      },
      "device"_a = nb::none(),
      "Waits for Headrace's own work, and frees the tensors, scratch memory and page-locked memory kept for "
      "reuse.");
}

}  // namespace headrace::bindings
