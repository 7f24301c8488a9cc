#include "core/environment.hpp"

#include <charconv>
#include <cstdlib>

#include "core/errors.hpp"

namespace headrace {

std::optional<std::string> text_variable(const char* name) {
  const char* raw = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return raw != nullptr ? std::optional<std::string>(raw) : std::nullopt;
}

std::optional<std::int64_t> integer_variable(const char* name) {
  const std::optional<std::string> raw = text_variable(name);
  if (!raw || raw->empty()) return std::nullopt;
  const std::string_view text = *raw;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) refuse("{} is '{}', but must be a whole number", name, text);
  return value;
}

}  // namespace headrace
