// C++ exceptions as the classes of headrace._runtime._errors.
#include <filesystem>

#include "bindings/bindings.hpp"

namespace headrace::bindings {
namespace {

nb::object error_class(const char* name) {
  return nb::module_::import_("headrace._runtime._errors").attr(name);
}

void raise(nb::handle error) { PyErr_SetObject(error.type().ptr(), error.ptr()); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DecodeError& error) {
    raise(to_python(error));
  } catch (const OutOfMemoryError& error) {
    raise(error_class("OutOfMemoryError")(to_text(error.what())));
  } catch (const DeviceError& error) {
    raise(error_class("DeviceError")(to_text(error.what())));
  } catch (const std::filesystem::filesystem_error& error) {
    raise(nb::handle(PyExc_OSError)(error.code().value(), to_text(error.code().message()),
                                    to_text(error.path1())));
  } catch (const std::invalid_argument& error) {
    raise(nb::handle(PyExc_ValueError)(to_text(error.what())));
  }
}

}  // namespace

nb::object to_python(const DecodeError& error) {
  return error_class("DecodeError")(to_text(error.source()), to_text(error.reason()),
                                    error.index() < 0 ? nb::none() : nb::cast(error.index()));
}

nb::list to_python(const std::vector<DecodeError>& errors) {
  nb::list list;
  for (const DecodeError& error : errors) list.append(to_python(error));
  return list;
}

void bind_errors(nb::module_& module) {
  for (const char* name : {"DecodeError", "DeviceError", "OutOfMemoryError"})
    module.attr(name) = error_class(name);
  nb::register_exception_translator(translate);
}

}  // namespace headrace::bindings
