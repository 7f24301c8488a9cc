// The parts of a run's frames that a batch needs, as NV12 in page-locked memory.
#pragma once

#include <vector>

#include "codecs/source.hpp"
#include "core/rect.hpp"

namespace headrace::cuda {

/// Rows of luma, and then half as many of interleaved chroma. All are as long as the region is wide.
struct Planes {
  /// The smallest region with even edges around `wanted`.
  static Rect around(Rect wanted) {
    return from_edges(wanted.x & ~1, wanted.y & ~1, round_up(right(wanted), 2), round_up(bottom(wanted), 2));
  }
  static std::size_t bytes_of(Rect region) { return area(region) / 2 * 3; }

  std::uint8_t* chroma() const { return luma + area(region); }

  const Source* frame;
  Rect region;
  std::uint8_t* luma;
};

/// Fills the planes of frames of one run with the host's decoder. Throws BadFile, also for a frame whose
/// format is not that of its stream.
void decode_on_host(const std::vector<Planes>& frames);

}  // namespace headrace::cuda
