#include "bindings/fields.hpp"

#include <nanobind/stl/string_view.h>

#include <map>
#include <vector>

#include "bindings/arguments.hpp"

namespace headrace::bindings {
namespace {

template <class T>
constexpr bool kIsNamed = std::is_same_v<T, Mode> || std::is_same_v<T, DType> || std::is_same_v<T, Form>;

/// Returns whether `value` suits the field.
template <class T>
bool read_field(nb::handle value, T& field) {
  if constexpr (kIsNamed<T>) {
    std::string_view name;
    if (!nb::try_cast(value, name)) return false;
    if constexpr (std::is_same_v<T, Mode>) field = to_mode(name);
    if constexpr (std::is_same_v<T, DType>) field = dtype_named(name);
    if constexpr (std::is_same_v<T, Form>) field = form_named(name);
    return true;
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number = 0;
    const bool suits = nb::try_cast(value, number);
    field = static_cast<T>(number);
    return suits;
  } else if constexpr (std::is_array_v<T>) {
    if (PySequence_Check(value.ptr()) == 0)
      return std::ranges::all_of(field, [&](auto& item) { return read_field(value, item); });
    std::size_t count = 0;
    for (const nb::handle item : value) {
      if (count == std::size(field) || !read_field(item, field[count++])) return false;
    }
    return true;
  } else {
    return nb::try_cast(value, field);
  }
}

template <class T>
nb::object describe_field(const T& field) {
  if constexpr (kIsNamed<T>) {
    return nb::cast(name_of(field));
  } else if constexpr (std::is_enum_v<T>) {
    return nb::cast(static_cast<int>(field));
  } else if constexpr (std::is_array_v<T>) {
    nb::list items;
    for (const auto& item : field) items.append(item);
    return nb::tuple(items);
  } else {
    return nb::cast(field);
  }
}

[[noreturn]] void refuse_field(std::string_view operation, nb::handle key, nb::handle value, const Op& op) {
  throw nb::type_error(fmt::format("{}: cannot take {}={}; its fields, with their defaults, are {}",
                                   operation, nb::str(key).c_str(), nb::repr(value).c_str(),
                                   nb::repr(name_and_fields(op).second).c_str())
                           .c_str());
}

const Op& operation_named(std::string_view name) {
  // Never destroyed, since daemon threads run on while the process exits.
  static const auto& kByName = *[] {
    auto* all = new std::map<std::string_view, Op>;
    for (int i = 0; Op::at(i).index() >= 0; ++i)
      Op::at(i).visit([&](const auto& op) { all->emplace(op.name, op); });
    return all;
  }();
  const auto found = kByName.find(name);
  if (found != kByName.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(kByName.size());
  for (const auto& [known, op] : kByName) names.push_back(known);
  refuse("the operation is '{}', but must be one of {}", name, listed(names));
}

}  // namespace

Op to_operation(std::string_view name, const nb::kwargs& fields) {
  const Op& defaults = operation_named(name);
  Op result = defaults;
  for (const auto entry : fields) {
    const nb::handle value = entry.second;
    const auto key = nb::cast<std::string_view>(entry.first);
    bool taken = false;
    result.visit([&](auto op) {
      op.fields([&](std::string_view field_name, auto& field) {
        if (field_name == key) taken = read_field(value, field);
      });
      result = op;
    });
    if (!taken) refuse_field(name, entry.first, value, defaults);
  }
  return result;
}

std::pair<std::string_view, nb::dict> name_and_fields(const Op& op) {
  std::pair<std::string_view, nb::dict> described;
  op.visit([&](auto operation) {
    described.first = operation.name;
    operation.fields(
        [&](const char* name, const auto& field) { described.second[name] = describe_field(field); });
  });
  return described;
}

}  // namespace headrace::bindings
