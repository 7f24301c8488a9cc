#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings/arrays.hpp"
#include "core/dtype.hpp"
#include "core/errors.hpp"
#include "core/storage.hpp"
#include "runtime/tensor.hpp"

namespace headrace::bindings {
namespace {

Tensor duplicate(const Tensor& tensor) {
  return without_gil([&] { return copy_to(tensor, tensor.device(), {}); });
}

}  // namespace

void bind_tensor(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Tensor>(
      module, "Tensor", nb::is_weak_referenceable(),
      "A strided array on a device, with no arithmetic. `Tensor(array)` refers to another library's array "
      "without copying it.\n\n"
      "Other libraries take it through DLPack, or through `__cuda_array_interface__`, which has no bfloat16 "
      "and needs the producer's object kept alive. An array that offers only that interface is read after "
      "the work on the stream that it names, else on `stream`, else on torch's or CuPy's current stream. A "
      "tensor of a read-only array is read-only, and consumers before DLPack 1 need `copy.copy(tensor)`.\n\n"
      "A pickle holds the values and `failures`. A GPU's tensor unpickles on the reader's default device.\n\n"
      "Through a `multiprocessing` queue, pipe or pool, a tensor stays on its GPU, at the cost of one copy "
      "there. The sender must live until the tensor is received, and holds an unread message's memory until "
      "it ends. A receiver that cannot use that GPU raises DeviceError: send it `tensor.to(\"cpu\")`.")
      .def(
          "__init__",
          [](Tensor* self, nb::handle array, nb::handle stream) {
            new (self) Tensor(import_array(array, to_stream(stream), Access::Read, "Tensor: the array"));
          },
          "array"_a, nb::kw_only(), "stream"_a = nb::none())
      .def_prop_ro("shape", [](const Tensor& self) { return to_python(self.shape()); })
      .def_prop_ro(
          "dtype", [](const Tensor& self) { return name_of(self.dtype()); },
          nb::sig(
              "def dtype(self) -> typing.Literal['uint8', 'uint16', 'int32', 'int64', 'float16', 'bfloat16', "
              "'float32']"))
      .def_prop_ro("device", [](const Tensor& self) { return self.device(); })
      .def_prop_ro(
          "failures", [](const Tensor& self) { return to_python(self.failures()); },
          "The errors of the images whose place was filled with zeros.",
          nb::sig("def failures(self) -> list[DecodeError]"))
      .def(
          "to",
          [](nb::handle self, nb::handle device, nb::handle stream) {
            const Tensor& tensor = nb::cast<const Tensor&>(self);
            const Device target = *to_device(device);
            const Stream queue = to_stream(stream);
            Tensor moved = without_gil([&] { return tensor.to(target, queue); });
            return target == tensor.device() ? nb::borrow(self) : nb::cast(std::move(moved));
          },
          "device"_a, nb::kw_only(), "stream"_a = nb::none(),
          "This tensor if it is on the device, else a copy there.",
          nb::sig("def to(self, device: object, *, stream: object = None) -> Tensor"))
      .def("__len__",
           [](const Tensor& self) {
             if (self.shape().empty()) throw nb::type_error("a Tensor without dimensions has no length");
             return self.shape()[0];
           })
      .def(
          "__array__",
          [](const Tensor& self, nb::handle dtype, nb::handle copy) {
            if (copy.is(Py_False) && !self.device().is_cpu())
              refuse("a Tensor on a GPU cannot reach NumPy without a copy");
            const nb::object values = export_numpy(self);
            nb::object array =
                nb::module_::import_("numpy").attr(copy.is(Py_True) ? "array" : "asarray")(values, dtype);
            if (copy.is(Py_False) && (self.dtype() == DType::BFloat16 || !array.is(values)))
              refuse("a Tensor of {} cannot reach NumPy as another type without a copy",
                     name_of(self.dtype()));
            return array;
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: object = None, copy: bool | None = None) -> "
                  "numpy.typing.NDArray[typing.Any]"))
      // After __array__, since in the stub this name hides the module from the methods that follow.
      .def("numpy", export_numpy, "The values on the host, once they are complete. bfloat16 becomes float32.",
           nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"))
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __dlpack__(self, *, stream: int | None = None, max_version: tuple[int, int] | None = "
                   "None, dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> typing.Any"))
      .def(
          "__dlpack_device__", [](const Tensor& self) { return dlpack_device(self.device()); },
          nb::sig("def __dlpack_device__(self) -> tuple[int, int]"))
      .def_prop_ro("__cuda_array_interface__", export_cuda_array,
                   nb::sig("def __cuda_array_interface__(self) -> dict[str, typing.Any]"))
      .def("__copy__", duplicate)
      .def("__deepcopy__", [](const Tensor& self, nb::handle /*memo*/) { return duplicate(self); })
      .def(
          "__reduce__",
          [](nb::handle self) {
            return nb::module_::import_("headrace._runtime._tensor_transfer").attr("reduce")(self);
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__repr__", [](const Tensor& self) {
        return fmt::format("Tensor(shape=({}), dtype={}, device={})", listed(self.shape()),
                           name_of(self.dtype()), self.device().str());
      });
  bind_views(module);
  bind_tensor_transfer(module);
  // That thread drops other libraries' arrays, which it must not do while Python ends.
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { without_gil(cuda::stop_background_work); }));
}

}  // namespace headrace::bindings
