// The binding of every operation, derived from its name and its fields().
#pragma once

#include <string_view>

#include "bindings/bindings.hpp"
#include "ops/op.hpp"

namespace headrace::bindings {

/// The operation called `name`, with the given fields and the defaults of the others.
///
/// A mode, type or form is given by its name, and any other enumeration by its number. An array takes a
/// sequence for its first values, or one number for all.
Op to_operation(std::string_view name, const nb::kwargs& fields);

/// The operation's name, and its fields as to_operation() takes them.
std::pair<std::string_view, nb::dict> name_and_fields(const Op& op);

}  // namespace headrace::bindings
