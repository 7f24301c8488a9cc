// What the host tells the JPEG encoder's kernels, and what they answer.
//
// An image's MCUs are cut into tiles, in the order of the scan. A tile is the work of one thread block, which
// has a thread for each 8x8 block.
//
//   hr_forward_blocks   pixels to quantised coefficients
//   hr_count_symbols    only to optimise: how often each symbol occurs in an image
//   hr_optimise_codes   only to optimise: an image's Huffman tables
//   hr_code_tiles       each tile's bits, wherever there is room for them
//   hr_place_tiles      where each tile begins in its scan, and each scan in the download
//   hr_join_tiles       shifts the bits there, straight into host memory, so no spare byte is copied
//
// The host adds the header and the stuffed zeros while it copies each scan to its file.
#pragma once

#include "backend/cuda/pixels/items.hpp"
#include "codecs/jpeg/mcu_samples.hpp"
#include "codecs/jpeg/symbols.hpp"

namespace headrace::cuda {

HR_SHARED int mcus_in_tile(const jpeg::McuGrid& grid) { return kThreads / grid.blocks(); }

HR_SHARED int tiles_for(const jpeg::McuGrid& grid, Rect mcus) {
  return static_cast<int>(divide_up<std::int64_t>(area(mcus), mcus_in_tile(grid)));
}

/// The thread blocks of an item of ops::JpegBlocks.
inline int round_trip_tiles(const WarpItem& item) {
  jpeg::McuGrid grid;
  item.step.op.visit<ops::JpegBlocks>([&](const ops::JpegBlocks& op) { grid = op.grid(item.step.in); });
  return tiles_for(grid, grid.covering(item.region));
}

/// The coefficients of a tile. Each thread has one column.
struct TileCoefficients {
  /// In zigzag order, two of 16 bits in a word.
  alignas(16) std::uint32_t pairs[jpeg::kBlockSize / 2][kThreads];
  /// A bit for each AC coefficient that is not 0.
  std::uint64_t nonzero[kThreads];
};

/// Where a tile's bits are. The last tile of a scan ends with seven more ones, to fill the last byte.
struct TileBits {
  std::uint32_t first_word;
  std::uint32_t count;
  /// The bits of the scan's earlier tiles.
  std::uint64_t before;
};

/// The memory that all images of a part share, in words. Each tile and each scan takes its share by adding to
/// a counter. If the tiles' bits do not fit, nothing is downloaded, and the host tries again.
struct BitPool {
  Address tile_words;
  /// In host memory.
  Address scan_words;
  std::uint32_t capacity;
  std::uint32_t taken_by_tiles;
  std::uint32_t taken_by_scans;

  HR_SHARED bool overflows() const { return taken_by_tiles > capacity; }
};

/// What the host learns of an image.
struct ScanReport {
  /// Set only where they are optimised.
  jpeg::CodeSpecs codes;
  std::uint64_t bytes;
  std::uint32_t first_word;
  /// The capacity that the pool needs.
  std::uint32_t pool_words;
};

struct EncodeItem {
  View pixels;
  jpeg::McuGrid grid;
  int quality;
  int tile_count;
  /// Set by hr_place_tiles: where the scan begins in the pool.
  std::uint32_t first_word;
  Address pool;
  /// A TileCoefficients and a TileBits for each tile.
  Address coefficients;
  Address tiles;
  /// A PerSymbol of codes. To optimise, each image has its own, which first holds the symbols' counts.
  Address codes;
  /// In host memory: a ScanReport, and for each tile the number of its bytes that are 0xFF.
  Address report;
  Address to_stuff;

  HR_SHARED Rect mcus() const { return grid.covering(whole(grid.size)); }
};

}  // namespace headrace::cuda
