// Throwing with a formatted message.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#ifndef __CUDACC__
#include <fmt/format.h>
#include <fmt/ranges.h>
#endif

namespace headrace {

#ifndef __CUDACC__

/// Throws `Error`, by default the one for a bad argument, with a formatted message.
template <class Error = std::invalid_argument, class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// The values with commas between them.
template <class Range>
std::string listed(const Range& values) {
  return fmt::format("{}", fmt::join(values, ", "));
}

#else

// nvcc sees the operations' checks but makes no code of them, and it cannot compile every version of fmt.
template <class Error = std::invalid_argument, class... Args>
[[noreturn]] void refuse(const char* format, Args&&... args);
template <class Range>
std::string listed(const Range& values);

#endif

}  // namespace headrace
