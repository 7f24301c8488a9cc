// What a lazy NumPy array needs and Python code cannot do: a buffer, and hooks where no protocol reaches.
#include <algorithm>
#include <array>
#include <vector>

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

// Python code goes on indexing through the type's mapping methods.
void deny_sequence(const nb::type_object& type) {
  auto* own = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (PyType_HasFeature(own, Py_TPFLAGS_HEAPTYPE) == 0)
    throw nb::type_error("deny_sequence: the type is built in");
  own->tp_as_sequence->sq_item = nullptr;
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

struct ConstructorHook {
  PyObject* type;
  vectorcallfunc original;
  PyObject* argument_types;
  PyObject* recorder;
};
std::vector<ConstructorHook> constructor_hooks;

bool is_of(PyObject* value, PyObject* types) {
  for (const nb::handle type : nb::borrow<nb::tuple>(types)) {
    if (PyObject_TypeCheck(value, reinterpret_cast<PyTypeObject*>(type.ptr())) != 0) return true;
  }
  return false;
}

// Calls a type as Python does where the type has no vectorcall.
PyObject* construct(PyObject* type, PyObject* const* args, Py_ssize_t count, PyObject* names) {
  const nb::object tuple = nb::steal(PyTuple_New(count));
  const nb::object named = names != nullptr ? nb::steal(PyDict_New()) : nb::object();
  if (!tuple.is_valid() || (names != nullptr && !named.is_valid())) return nullptr;
  for (Py_ssize_t i = 0; i < count; ++i) PyTuple_SET_ITEM(tuple.ptr(), i, Py_NewRef(args[i]));
  for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
    if (PyDict_SetItem(named.ptr(), PyTuple_GET_ITEM(names, i), args[count + i]) != 0) return nullptr;
  }
  return Py_TYPE(type)->tp_call(type, tuple.ptr(), named.ptr());
}

PyObject* hooked_constructor(PyObject* type, PyObject* const* args, std::size_t flags, PyObject* names) {
  const ConstructorHook hook = *std::ranges::find(constructor_hooks, type, &ConstructorHook::type);
  const Py_ssize_t count = PyVectorcall_NARGS(flags);
  if (count == 1 && names == nullptr && is_of(args[0], hook.argument_types)) {
    PyObject* result = PyObject_CallFunctionObjArgs(hook.recorder, type, args[0], nullptr);
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
  }
  return hook.original != nullptr ? hook.original(type, args, flags, names)
                                  : construct(type, args, count, names);
}

// A type's vectorcall serves only calls of that very type, so its subclasses are left as they were.
void hook_constructor(const nb::type_object& type,
                      const nb::typed<nb::tuple, nb::type_object, nb::ellipsis>& arguments,
                      nb::handle recorder) {
  vectorcallfunc& call = reinterpret_cast<PyTypeObject*>(type.ptr())->tp_vectorcall;
  if (call == hooked_constructor) throw nb::value_error("hook_constructor: the type has a hook already");
  for (const nb::handle argument : arguments) {
    if (!argument.is_type()) throw nb::type_error("hook_constructor: the arguments must be types");
  }
  constructor_hooks.push_back(
      {type.inc_ref().ptr(), call, arguments.inc_ref().ptr(), recorder.inc_ref().ptr()});
  call = hooked_constructor;
}

}  // namespace

void bind_lazy_array(nb::module_& module) {
  module.attr("BufferExporter") = make_exporter();
  module.def("deny_sequence", deny_sequence,
             "Keeps compiled code from taking a class's instances for lists.");
  module.def("hook_indexing", hook_indexing,
             "Sends `array[index]` to `recorder(array, index)` where the index is of this type.\n\n"
             "NumPy has no protocol for an index. Any other costs one comparison more.");
  module.def("hook_constructor", hook_constructor,
             "Sends `type(value)` to `recorder(type, value)` where the value is of one of these types.\n\n"
             "The type itself stays in place. It is called as usual if the recorder returns NotImplemented.");
}

}  // namespace headrace::bindings
