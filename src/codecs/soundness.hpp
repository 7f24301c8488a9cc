// What can be said about damage in a source before its pixels are made.
#pragma once

#include "codecs/source.hpp"

namespace headrace {

/// A cheap check of a file's structure, which proves nothing either way. True where there is no file.
bool looks_whole(const Source& source);

/// True only if our decoders and Pillow are both certain to give its pixels. It reads the markers of a
/// baseline JPEG, and decodes any other file.
bool decodes(const Source& source);

}  // namespace headrace
