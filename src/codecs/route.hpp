// Which decoder takes a source.
#pragma once

#include <string_view>

#include "codecs/source.hpp"

namespace headrace {

struct Route {
  /// "gpu", "libjpeg", "libpng", "libwebp" or "pixels". Without a GPU, the host takes the first kind too.
  std::string_view decoder;
  /// Why a JPEG is not for the GPU.
  std::string_view reason = {};
};

/// May read the whole file.
Route route_of(const Source& source);

}  // namespace headrace
