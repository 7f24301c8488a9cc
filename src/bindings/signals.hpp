// Ctrl-C during a long call.
#pragma once

#include <sys/syscall.h>

#include "bindings/bindings.hpp"
#include "core/interruption.hpp"

namespace headrace::bindings {

/// Runs the handlers of the signals that have come, and throws what they raise.
inline void run_signal_handlers() {
  // Python runs them on the main thread alone, so no other needs the GIL.
  if (syscall(SYS_gettid) != getpid()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// As without_gil(), for work on a whole batch, which an exception from a signal's handler ends.
template <class Function>
auto interruptibly(Function&& function) {
  const Interruptible scope(run_signal_handlers);
  return without_gil(function);
}

}  // namespace headrace::bindings
