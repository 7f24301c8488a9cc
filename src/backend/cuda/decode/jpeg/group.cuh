// A group of pieces, with its data and tables in shared memory.
#pragma once

#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

struct Piece {
  std::uint32_t index;
  std::uint32_t segment;
  std::uint32_t first_word;
  /// Its place in its segment.
  bool first;
  bool last;
};

HR_DEVICE Piece locate_piece(const Scan& scan, std::uint32_t index) {
  const Segment* segments = pointer_to<const Segment>(scan.segments);
  std::uint32_t low = 0;
  for (std::uint32_t high = scan.segment_count; high - low > 1;) {
    const std::uint32_t middle = (low + high) / 2;
    (segments[middle].first_piece <= index ? low : high) = middle;
  }
  const std::uint32_t place = index - segments[low].first_piece;
  return {index, low, segments[low].first_word + place * jpeg::kPieceWords, place == 0,
          index + 1 == segments[low + 1].first_piece};
}

struct Group {
  /// Bytes already swapped, from `first_word` of the scan on.
  const std::uint32_t* words;
  std::uint32_t first_word;
  const jpeg::TablePair* tables;
};

/// Loads the data from `first_piece` on. A barrier must follow.
HR_DEVICE Group load_group(const Scan& scan, std::uint32_t first_piece) {
  constexpr int kLoadsInFlight = 11;
  auto* words = reinterpret_cast<std::uint32_t*>(dynamic_shared());
  auto* tables = reinterpret_cast<jpeg::TablePair*>(words + kGroupWords);
  const std::uint32_t first_word = locate_piece(scan, first_piece).first_word;
  const jpeg::SegmentWords source{pointer_to<const std::uint32_t>(scan.words), scan.word_count};
  for (std::uint32_t first = threadIdx.x; first < kGroupWords; first += kLoadsInFlight * kThreads) {
    std::uint32_t loaded[kLoadsInFlight];
    HR_UNROLL
    for (int i = 0; i < kLoadsInFlight; ++i) loaded[i] = source(first_word + first + i * kThreads);
    HR_UNROLL
    for (int i = 0; i < kLoadsInFlight; ++i) {
      if (first + i * kThreads < kGroupWords) words[first + i * kThreads] = loaded[i];
    }
  }
  copy_together(tables, pointer_to<const void>(scan.tables), scan.pair_count * sizeof(jpeg::TablePair));
  return {words, first_word, tables};
}

}  // namespace headrace::cuda
