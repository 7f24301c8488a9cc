// What the host tells the kernel that turns NV12 into RGB.
#pragma once

#include "backend/cuda/pixels/items.hpp"
#include "codecs/video/colour.hpp"

namespace headrace::cuda {

struct Nv12Item {
  /// Where the samples of pixel (0, 0) would be.
  Address luma, chroma;
  std::int64_t pitch;
  video::YuvMatrix matrix;
  Rect region;
  Store store;
};

}  // namespace headrace::cuda
