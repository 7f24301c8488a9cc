// Which way up a file says that it is.
#pragma once

#include "codecs/source.hpp"

namespace headrace {

/// The orientation tag of the EXIF data, or else of the XMP data, as Pillow reads them. 1 if there is none.
int read_orientation(const Source& source);

}  // namespace headrace
