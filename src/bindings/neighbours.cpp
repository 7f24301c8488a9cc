// What the runtime asks of the other libraries in the process. headrace._runtime._other_libraries answers.
#include "bindings/bindings.hpp"
#include "runtime/devices.hpp"

namespace headrace::bindings {

nb::object neighbours() { return nb::module_::import_("headrace._runtime._other_libraries"); }

void bind_neighbours() {
  neighbours();
  set_neighbours({.free_idle_memory =
                      [](int ordinal) {
                        const GilHeld held;
                        neighbours().attr("free_idle_memory")(ordinal);
                      },
                  .is_left_current =
                      [](int ordinal) {
                        const GilHeld held;
                        return nb::cast<bool>(neighbours().attr("is_left_current")(ordinal));
                      }});
}

}  // namespace headrace::bindings
