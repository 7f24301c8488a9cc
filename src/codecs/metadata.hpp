// The data in which a file can give its orientation.
#pragma once

#include <string>
#include <string_view>

namespace headrace {

/// Some files put this before their EXIF data.
constexpr std::string_view kExifSignature{"Exif\0\0", 6};

struct Metadata {
  std::string exif;
  std::string xmp;
};

}  // namespace headrace
