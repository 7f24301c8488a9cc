// The parts of the compiled module, and the conversions that they share.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>

#include "core/release.hpp"
#include "headrace/tensor.hpp"

namespace headrace::bindings {

namespace nb = nanobind;

void bind_errors(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_machine(nb::module_& module);
void bind_neighbours();
void bind_tensor(nb::module_& module);
void bind_tensor_transfer(nb::module_& module);
void bind_node(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_opening(nb::module_& module);
void bind_video(nb::module_& module);
void bind_lazy_array(nb::module_& module);
void bind_ring(nb::module_& module);
void bind_stack(nb::module_& module);
void bind_encoding(nb::module_& module);
void bind_bulk_files(nb::module_& module);
void bind_new_file(nb::module_& module);
void bind_cvcuda(nb::module_& module);
void bind_direct(nb::module_& cv);
void bind_compat_arrays(nb::module_& module);
void bind_transforms(nb::module_& module);

/// What a daemon thread does that needs Python while that ends.
[[noreturn]] void sleep_until_exit();

/// Holds the GIL on any thread while it lives.
class GilHeld {
 public:
  GilHeld() {
    // Once Python has ended, no thread has a state, and making one would crash.
    if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) sleep_until_exit();
    state_ = PyGILState_Ensure();
  }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// Lets other Python threads run while it lives.
class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() { PyEval_RestoreThread(thread_); }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Runs `function` while other Python threads may run.
template <class Function>
auto without_gil(Function&& function) {
  const GilReleased released;
  return function();
}

/// Calls `release` with the GIL when the last copy goes, on any thread, unless Python has ended by then.
template <class T>
std::shared_ptr<void> released_with_gil(T* pointer, void (*release)(T*)) {
  return std::shared_ptr<T>(pointer, [release](T* held) {
    const auto now = [release, held] {
      if (!nb::is_alive() || Py_IsInitialized() == 0) return;
      const GilHeld gil;
      release(held);
    };
    postponed_releases != nullptr ? postponed_releases->push_back({now, held}) : now();
  });
}

/// Takes over a reference to a Python object. It needs no GIL.
inline std::shared_ptr<void> hold_on(nb::object&& object) {
  return released_with_gil<PyObject>(object.release().ptr(), [](PyObject* held) { Py_DECREF(held); });
}

/// Keeps a Python object alive.
inline std::shared_ptr<void> hold(nb::handle object) { return hold_on(nb::borrow(object)); }

/// Paths are bytes in C++, and need not be UTF-8. These convert as `os.fsdecode` and `os.fsencode` do.
nb::str to_text(const std::string& bytes);
std::string from_text(nb::handle text);

nb::object to_python(const DecodeError& error);
nb::list to_python(const std::vector<DecodeError>& errors);
nb::typed<nb::tuple, int, nb::ellipsis> to_python(const Shape& shape);

/// The module headrace._runtime._other_libraries.
nb::object neighbours();

/// Reads a device in any spelling. None gives nothing.
std::optional<Device> to_device(nb::handle device);
/// Reads any library's stream. None gives the default one.
Stream to_stream(nb::handle stream);
/// Reads a name, or a NumPy, torch or JAX dtype. None gives nothing.
std::optional<DType> to_dtype(nb::handle dtype);

}  // namespace headrace::bindings
