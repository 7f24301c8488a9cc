// The functions of idct.hpp and colour.hpp over many blocks or pixels, with the processor's widest vectors.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// Blocks that wait for their inverse DCT. Each takes one lane of a vector, so nothing moves between lanes.
struct BlockQueue {
  static constexpr int kLanes = 16;

  /// Dequantised, row by row. Those of free lanes are zero.
  alignas(64) int coefficients[kBlockSize * kLanes] = {};
  /// Where each block's first sample goes.
  std::uint8_t* corners[kLanes] = {};
  int count = 0;
};

/// Empties the queue into rows that lie `pitch` apart. False if a block would overflow the 16 bits in which
/// libjpeg-turbo keeps its first pass, as only a damaged one does.
bool transform_blocks(BlockQueue& queue, std::ptrdiff_t pitch);

/// Makes two pixels of each of `count` samples, and also reads the sample before and the one after.
/// `far` is the second nearest row, or `near` again for a component of full height.
void widen_row(const std::uint8_t* near, const std::uint8_t* far, bool tall, int count, std::uint8_t* out);

/// Makes a row of packed pixels from a row of each of three components.
void join_rows(const std::uint8_t* const (&rows)[3], bool ycc, int count, std::uint32_t* out);

}  // namespace headrace::jpeg
