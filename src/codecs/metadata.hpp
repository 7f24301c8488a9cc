// The data in which a file can give its orientation, and its comment.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace headrace {

/// Some files put this before their EXIF data.
constexpr std::string_view kExifSignature{"Exif\0\0", 6};

struct Metadata {
  std::string exif;
  std::string xmp;
  /// Pillow copies it into a JPEG that it saves. Empty for none, and nothing where only Pillow can tell.
  std::optional<std::string_view> comment = "";
};

}  // namespace headrace
