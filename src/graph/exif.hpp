// An image's EXIF orientation, which starts as its file's and passes through operations.
#pragma once

#include "headrace/image.hpp"

namespace headrace {

/// 1 for upright, or 2 to 8.
int orientation_of(const Image& image);

/// Changes the orientation, and no pixel. A tag outside 2 to 8 means upright.
Image with_orientation(const Image& image, int tag);

}  // namespace headrace
