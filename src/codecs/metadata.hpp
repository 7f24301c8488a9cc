// The data in which a file can give its orientation.
#pragma once

#include <string>
#include <string_view>

namespace headrace {

/// It may stand before EXIF data, and does in a JPEG.
constexpr std::string_view kExifSignature{"Exif\0\0", 6};

struct Metadata {
  std::string exif;
  std::string xmp;
};

}  // namespace headrace
