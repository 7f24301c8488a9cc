// The two things that a lazy NumPy array needs and that Python code cannot do.
#include <array>

#include "bindings/bindings.hpp"

namespace headrace::bindings {
namespace {

// The view belongs to the real array, which therefore also releases it.
int buffer_of_real_array(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  const nb::object real = nb::steal(PyObject_CallMethod(self, "_force", nullptr));
  return real.is_valid() ? PyObject_GetBuffer(real.ptr(), view, flags) : -1;
}

nb::object make_exporter() {
  static std::array slots{
      PyType_Slot{Py_bf_getbuffer, reinterpret_cast<void*>(buffer_of_real_array)},
      PyType_Slot{Py_tp_doc,
                  const_cast<char*>("Has the buffer of `self._force()`, on every version of Python.")},
      PyType_Slot{0, nullptr}};
  static PyType_Spec spec{"headrace._core.BufferExporter", sizeof(PyObject), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

struct IndexHook {
  binaryfunc original = nullptr;
  PyObject* index_type = nullptr;
  PyObject* recorder = nullptr;
};
IndexHook index_hook;

PyObject* hooked_subscript(PyObject* array, PyObject* index) {
  if (reinterpret_cast<PyObject*>(Py_TYPE(index)) != index_hook.index_type)
    return index_hook.original(array, index);
  return PyObject_CallFunctionObjArgs(index_hook.recorder, array, index, nullptr);
}

void hook_indexing(const nb::type_object& array_type, const nb::type_object& index_type,
                   nb::handle recorder) {
  PyMappingMethods* mapping = reinterpret_cast<PyTypeObject*>(array_type.ptr())->tp_as_mapping;
  if (index_hook.original != nullptr || mapping == nullptr || mapping->mp_subscript == nullptr)
    throw nb::value_error("hook_indexing: only one type can be hooked, and it must take an index");
  index_hook = {mapping->mp_subscript, index_type.inc_ref().ptr(), recorder.inc_ref().ptr()};
  mapping->mp_subscript = hooked_subscript;
}

}  // namespace

void bind_lazy_array(nb::module_& module) {
  module.attr("BufferExporter") = make_exporter();
  module.def("hook_indexing", hook_indexing,
             "Sends `array[index]` to `recorder(array, index)` where the index is of this type.\n\n"
             "NumPy has no protocol for an index. Any other costs one comparison more.");
}

}  // namespace headrace::bindings
