// Conversions of small values.
#include <nanobind/stl/string.h>

#include "bindings/bindings.hpp"
#include "core/dtype.hpp"

namespace headrace::bindings {

nb::str to_text(const std::string& bytes) {
  PyObject* text = PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes));
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

std::string from_text(nb::handle text) {
  const nb::object bytes =
      PyBytes_Check(text.ptr()) ? nb::borrow(text) : nb::steal(PyUnicode_EncodeFSDefault(text.ptr()));
  if (!bytes.is_valid()) throw nb::python_error();
  return {PyBytes_AsString(bytes.ptr()), static_cast<std::size_t>(PyBytes_Size(bytes.ptr()))};
}

nb::typed<nb::tuple, int, nb::ellipsis> to_python(const Shape& shape) {
  nb::list lengths;
  for (const std::int64_t length : shape) lengths.append(length);
  return nb::borrow<nb::typed<nb::tuple, int, nb::ellipsis>>(nb::tuple(lengths));
}

std::optional<DType> to_dtype(nb::handle dtype) {
  if (dtype.is_none()) return std::nullopt;
  const std::string name = nb::str(nb::getattr(dtype, "__name__", dtype)).c_str();
  return dtype_named(name.starts_with("torch.") ? name.substr(6) : name);
}

}  // namespace headrace::bindings
