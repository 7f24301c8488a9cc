// Telling from a file's last bytes that it may have been cut off.
#pragma once

#include "codecs/bytes.hpp"

namespace headrace {

/// Whether a JPEG, PNG or WebP file lacks what ends its format. Its pixels may still be whole.
inline bool lacks_end(std::span<const std::uint8_t> bytes) {
  using namespace std::string_view_literals;
  constexpr std::size_t kRiffHeaderBytes = 8;
  constexpr std::size_t kNowhere = std::string_view::npos;
  const std::string_view file = as_text(bytes);
  if (file.starts_with("\x89PNG")) return file.rfind("\0\0\0\0IEND\xae\x42\x60\x82"sv) == kNowhere;
  if (file.starts_with("RIFF")) return file.size() < kRiffHeaderBytes + number_at(file, 4, 4, false);
  // A thumbnail has an end marker too, but a scan starts after it.
  const std::size_t end = file.rfind("\xff\xd9");
  return file.find("\xff\xda", end == kNowhere ? 0 : end) != kNowhere;
}

}  // namespace headrace
