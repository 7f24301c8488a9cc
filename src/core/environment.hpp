// What the launcher and the container say about this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace headrace {

/// An environment variable, or nothing where it is unset.
std::optional<std::string> text_variable(const char* name);

/// An environment variable as a whole number, or nothing where it is unset or empty.
std::optional<std::int64_t> integer_variable(const char* name);

/// The cores that affinity and the cgroup's quota allow, divided among the ranks on this machine.
int share_of_cores();

}  // namespace headrace
