// Changing an image's mode, with what its source says of palettes and transparency.
#pragma once

#include "headrace/image.hpp"

namespace headrace {

/// Whether Image::convert() records this conversion.
bool can_convert(const Image& image, Mode mode);

/// Whether the image's file names transparent colours or palette entries.
bool names_transparency(const Image& image);

}  // namespace headrace
