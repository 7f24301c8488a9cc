// Finding a tag in EXIF data.
#pragma once

#include <optional>

#include "codecs/bytes.hpp"
#include "codecs/metadata.hpp"

namespace headrace {

struct ExifEntry {
  std::size_t type;
  /// Its value if it is one whole number.
  std::size_t number;
};

/// The last entry for `tag` in the first directory.
inline std::optional<ExifEntry> find_exif_entry(std::string_view tiff, std::size_t tag) {
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kShort = 3;
  constexpr std::size_t kSignedShort = 8;
  while (tiff.starts_with(kExifSignature)) tiff.remove_prefix(kExifSignature.size());
  if (!tiff.starts_with("MM") && !tiff.starts_with("II")) return std::nullopt;
  const auto number = [&](std::size_t offset, std::size_t size) {
    return number_at(tiff, offset, size, tiff[0] == 'M');
  };
  const std::size_t directory = number(4, 4);
  std::optional<ExifEntry> found;
  std::size_t entry = directory + 2;
  for (std::size_t left = number(directory, 2); left > 0 && entry + kEntryBytes <= tiff.size();
       --left, entry += kEntryBytes) {
    if (number(entry, 2) != tag) continue;
    const std::size_t type = number(entry + 2, 2);
    found = {type, number(entry + 8, type == kShort || type == kSignedShort ? 2 : 4)};
  }
  return found;
}

}  // namespace headrace
