// Telling our formats from a file's first bytes.
#pragma once

#include <string_view>

namespace headrace {

/// How many bytes has_known_signature() needs.
constexpr std::size_t kSignatureBytes = 12;

/// Whether a file starts as a JPEG, PNG or WebP does.
constexpr bool has_known_signature(std::string_view start) {
  return start.starts_with("\xFF\xD8\xFF") || start.starts_with("\x89PNG\r\n\x1a\n") ||
         (start.size() >= kSignatureBytes && start.starts_with("RIFF") && start.substr(8, 4) == "WEBP");
}

}  // namespace headrace
