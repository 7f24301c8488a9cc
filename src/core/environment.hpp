// Environment variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace headrace {

/// An environment variable, or nothing where it is unset.
std::optional<std::string> text_variable(const char* name);

/// An environment variable as a whole number, or nothing where it is unset or empty.
std::optional<std::int64_t> integer_variable(const char* name);

}  // namespace headrace
