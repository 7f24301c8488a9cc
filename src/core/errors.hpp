// Raising errors.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "core/refuse.hpp"
#include "headrace/errors.hpp"

namespace headrace {

/// Why a file cannot be decoded. Whoever knows the file's name turns it into a DecodeError.
class BadFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The enumerator whose number is the position of `name` in `names`.
template <class Enum>
Enum named(std::span<const std::string_view> names, std::string_view name, std::string_view what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) refuse("{} is '{}', but must be one of {}", what, name, listed(names));
  return static_cast<Enum>(found - names.begin());
}

template <class Enum>
std::string_view name_in(std::span<const std::string_view> names, Enum value, std::string_view what) {
  const auto index = static_cast<std::size_t>(value);
  if (index >= names.size())
    refuse("{} is {}, but must be 0 to {}", what, static_cast<int>(value), names.size() - 1);
  return names[index];
}

}  // namespace headrace
