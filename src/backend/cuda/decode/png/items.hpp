// What the host tells the PNG kernels. Each gives one thread block to a file:
//
// 1. hr_inflate makes the filtered rows, and sets the status of a file that is not exactly as it should be.
// 2. hr_unfilter makes the pixels of the wanted region.
#pragma once

#include "backend/cuda/pixels/items.hpp"
#include "codecs/png/header.hpp"
#include "codecs/png/pieces.hpp"

namespace headrace::cuda {

constexpr int kInflateThreads = 1024;
constexpr int kMostUnfilterThreads = 1024;

/// What follows InflateShared in shared memory. The sizes depend on how much of that the GPU has.
struct InflateBuffers {
  /// A reader may load this many words past the window.
  static constexpr std::uint32_t kMargin = round_up(png::WordBits::kReadAhead, 4U);

  /// The most of a stream that is decoded at a time. A multiple of 4.
  std::uint32_t window_words;
  /// A multiple of kInflateThreads.
  std::uint32_t tile_cells;

  HR_SHARED std::uint32_t window_bytes() const { return (window_words + kMargin) * 4; }
  std::size_t bytes() const { return window_bytes() + tile_cells * sizeof(png::Cell); }
};

struct InflateItem {
  /// Zeros follow it, up to a multiple of 16 bytes.
  Address stream;
  Address rows;
  Address status;
  std::uint32_t stream_bytes;
  std::uint32_t row_bytes;
  std::uint32_t row_count;
  InflateBuffers buffers;
};

/// The start of hr_inflate's shared memory.
struct alignas(16) InflateShared {
  union {
    png::FlatTables tables;
    /// While a header is read: the run that would start at each of its bits. None takes more than
    /// kLongestLengthCode bits for each of its lengths.
    png::LengthRun runs[(png::kLiteralSymbols + png::kDistanceSymbols) * png::kLongestLengthCode];
  };
  png::Symbol length_table[1 << png::kLongestLengthCode];
  png::Code literal_code;
  png::Code distance_code;
  png::BlockHeader block;
  /// Where one thread has read up to, for the others.
  std::uint32_t position;
  /// For each piece, its end times 256 plus its stop.
  std::uint32_t piece_ends[kInflateThreads];
  /// See map_pieces().
  std::uint64_t piece_maps[kInflateThreads];
  /// The number of the latest turn times kInflateThreads, plus how many pieces follow the first that stops.
  std::uint32_t first_stop;

  HR_SHARED std::uint32_t* window() { return reinterpret_cast<std::uint32_t*>(this + 1); }
};

struct UnfilterItem {
  /// So many bytes may be read past the last row.
  static constexpr std::size_t kReadAhead = 64;

  png::Header header;
  Address rows;
  std::uint32_t row_bytes;
  Rect region;
  /// Scratch memory with a word for each pixel.
  View pixels;
  /// A word for each unit of a row, through which one band of rows hands its last to the next.
  Address last_row;

  /// A step is kQuad units. This many reach the region's right edge.
  HR_SHARED int steps() const {
    return static_cast<int>(divide_up<std::size_t>(header.row_bytes(right(region)) - 1,
                                                   std::size_t{kQuad} * header.unit_bytes()));
  }
};

}  // namespace headrace::cuda
