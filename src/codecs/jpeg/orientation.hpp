// Which way up a JPEG file says that it is.
#pragma once

#include <cstdint>
#include <span>

namespace headrace::jpeg {

/// The orientation tag of the EXIF data, or else of the XMP data, as Pillow reads them. 1 if there is none.
int read_orientation(std::span<const std::uint8_t> file);

}  // namespace headrace::jpeg
