// Daemon threads that are inside this module when Python ends.
//
// Before 3.14, Python ends such a thread with pthread_exit() as soon as it takes the GIL, which any Python
// code that we call may do. That unwinds our frames: destructors touch Python's objects without the GIL, a
// noexcept function aborts, and nanobind's `catch (...)` rethrows an exception that is not there. The
// unwinder asks the personality routine before it runs any of those, and the linker's --wrap sends all of
// this module's frames, nanobind's too, to the one below. There the thread sleeps, as Python makes it
// from 3.14 on.
#include <unistd.h>
#include <unwind.h>

#include "bindings/bindings.hpp"

void headrace::bindings::sleep_until_exit() {
  for (;;) pause();
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker chooses these names.
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

[[gnu::used]] _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                              _Unwind_Exception_Class kind,
                                                              _Unwind_Exception* exception,
                                                              _Unwind_Context* frame) {
  if ((actions & _UA_FORCE_UNWIND) != 0) headrace::bindings::sleep_until_exit();
  return __real___gxx_personality_v0(version, actions, kind, exception, frame);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
