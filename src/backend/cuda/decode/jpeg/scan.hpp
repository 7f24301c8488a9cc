// What the host tells the JPEG kernels about one file's scan.
//
// A piece is a fixed number of the scan's bytes, which one thread decodes. A group is the run of pieces of
// one thread block. A piece is settled once it starts in the state in which the piece before it ends. A span
// is a run of pieces that did not settle. A pair is a DC and an AC Huffman table that are used together.
//
// The kernels run in this order:
//
//   count_stuffing    for scans that come as they lie in the file: counts each chunk's bytes of data
//   drop_stuffing     copies those scans without their stuffed zeros
//   build_tables      look-up tables from the file's Huffman specs
//   guess_pieces      settles each group of pieces within itself (see codecs/jpeg/pieces.hpp)
//   join_groups       settles again the groups that do not start where their predecessor ends
//   map_spans         for scans with a group that would not settle: each span's end for every start
//   settle_spans      follows those maps, so it always ends right
//   sum_blocks        sums the groups' block counts
//   list_blocks       notes where each wanted 8x8 block's codes start, and its DC
//   sum_dc            sums the groups' DC differences
//   transform_blocks  a thread for each wanted block: codes, dequantisation and inverse DCT, on the chip
//   colour            upsampling and colour conversion
#pragma once

#include "backend/cuda/pixels/items.hpp"
#include "codecs/jpeg/colour.hpp"
#include "codecs/jpeg/pieces.hpp"

namespace headrace::cuda {

/// A thread block settles a group. It also walks a few pieces before the group, which nearly always
/// gives the group's first piece its right start.
constexpr int kLeadInPieces = 8;
constexpr int kGroupPieces = kThreads - kLeadInPieces;

/// Photos settle in fewer rounds. A group that has not by then leaves the rest of its scan to map_spans.
constexpr int kMostRounds = 40;
static_assert(kMostRounds < kGroupPieces, "a join that settles must not reach the next group");

/// Threads, and so 8x8 blocks, in a thread block of transform_blocks.
constexpr int kTileBlocks = 128;

constexpr int kMaxComponents = 3;

/// The data between two restart markers.
struct Segment {
  std::uint32_t first_word;
  std::uint32_t end_byte;
  std::uint32_t first_piece;
};

struct alignas(8) PieceRecord {
  jpeg::PieceState start;
  jpeg::PieceEnd end;
};

/// Where a span of pieces ends, for each state in which it can start.
struct SpanMap {
  static constexpr int kCapacity = 1023;
  struct alignas(4) Way {
    jpeg::PieceState start;
    jpeg::PieceState end;
  };

  int count;
  Way ways[kCapacity];
};

/// Finding a span's starts takes about as long as walking this many pieces.
constexpr std::uint32_t kShortestSpan = 8;

/// A multiprocessor has registers for this many thread blocks of map_spans, and each needs this much shared
/// memory.
constexpr int kMostSpanBlocks = 4;
constexpr int kSpanSharedBytes = 32 << 10;

/// A sum over all earlier pieces of the scan, kept as a part within the group and a part of earlier groups.
template <class T>
struct RunningSum {
  Address in_group;
  Address of_groups;

  HR_SHARED T before(std::uint32_t piece) const {
    return pointer_to<const T>(in_group)[piece] + pointer_to<const T>(of_groups)[piece / kGroupPieces];
  }
};

struct alignas(16) BlockEntry {
  /// No block's AC codes start at bit 0, so that marks a block that the data does not reach.
  std::uint32_t ac_bit;
  std::uint32_t dc_in_piece;
  std::uint32_t piece;
  std::uint32_t segment;
};

/// A file's tables, as they are uploaded.
struct alignas(16) FileTables {
  /// DC, then AC, for each pair.
  jpeg::HuffmanSpec huffman[2 * kMaxComponents];
  /// For each component and zigzag index: the quantiser, and above it the coefficient's row-major position.
  std::uint32_t coefficients[kMaxComponents][jpeg::kBlockSize];
};

/// The wanted blocks of one component.
struct ComponentBlocks {
  Rect blocks;
  Address origin;
  int pitch;
  int across, down;
  int first_in_mcu;
  int pair;
  int first_tile;

  int tile_count() const { return divide_up(blocks.width * blocks.height, kTileBlocks); }
};

/// A scan as it lies in its file, in which a stuffed zero follows every byte 0xFF.
struct StuffedScan {
  /// A thread takes an aligned vector, and a thread block a chunk.
  static constexpr int kVectorBytes = 16;
  static constexpr int kChunkBytes = kThreads * kVectorBytes;

  Address bytes;
  Address words;
  /// How many bytes of each chunk are no stuffed zeros.
  Address counts;
  std::uint32_t size;

  /// It does not depend on the address, so the last chunk may be empty.
  HR_SHARED static int chunk_count(std::size_t size) {
    return static_cast<int>((size + kVectorBytes) / kChunkBytes + 1);
  }
};

struct Scan {
  Address words;
  Address file_tables;
  /// With one more at the end, whose first piece is the count of pieces.
  Address segments;
  Address tables;
  Address pieces;
  RunningSum<std::uint32_t> blocks;
  RunningSum<jpeg::DcSums> dc;
  /// One for each block from first_block up to stop_block: the rows of MCUs that hold wanted blocks.
  Address entries;
  /// A SpanMap for each thread block of map_spans. All scans share them.
  Address maps;

  std::uint32_t segment_count;
  /// The host may not know these yet. It gives the most pieces, and build_tables sets both from the segments.
  mutable std::uint32_t word_count;
  mutable std::uint32_t piece_count;
  /// How many pieces at the end of the scan are left to map_spans. It starts at 0, and kernels raise it.
  mutable std::uint32_t unsettled;
  std::uint32_t blocks_in_segment;
  std::uint32_t first_block;
  std::uint32_t stop_block;
  int mcus_across;
  int pair_count;
  int component_count;
  /// The pair of each block of an MCU. Where all use the same, its length is 1, since the data could not show
  /// which block of the MCU a decoder is at.
  jpeg::Cycle pairs;
  jpeg::Cycle mcu;
  ComponentBlocks components[kMaxComponents];

  HR_SHARED int group_count() const { return divide_up(static_cast<int>(piece_count), kGroupPieces); }
  HR_SHARED std::uint32_t first_unsettled() const { return piece_count - unsettled; }
};

struct ColourItem {
  jpeg::Planes planes;
  Rect region;
  Store store;

  /// The patches that cover the region, one for each thread.
  HR_SHARED Rect patches() const {
    return from_edges(region.x / kQuad, region.y / kQuad, divide_up(right(region), kQuad),
                      divide_up(bottom(region), kQuad));
  }
};

/// Shared memory for a group's data, with the words that readers fetch ahead, and then its tables.
constexpr std::uint32_t kGroupWords = kThreads * jpeg::kPieceWords + 4;

constexpr std::size_t group_shared_bytes(int pair_count) {
  return kGroupWords * sizeof(std::uint32_t) + pair_count * sizeof(jpeg::TablePair);
}

}  // namespace headrace::cuda
