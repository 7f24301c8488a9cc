// From a block's codes to its samples. The coefficients never leave the chip.
#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/pixels/block.cuh"
#include "codecs/jpeg/idct.hpp"
#include "codecs/jpeg/idct_overflow.hpp"

namespace headrace::cuda {

/// What the threads of a tile share. All its blocks are of one component.
struct Tile {
  jpeg::HuffmanTable ac;
  /// For each zigzag index: the quantiser, and above it the coefficient's offset from a thread's first.
  std::uint32_t placements[jpeg::kAcIndices];
  /// Pairs of 16-bit coefficients. A thread keeps to one column, and so to one bank.
  std::uint32_t coefficients[jpeg::kBlockSize / 2][kTileBlocks];
};

static_assert(kTileBlocks == jpeg::kAcIndices, "each thread prepares one placement");

HR_DEVICE void prepare_tile(Tile& tile, const Scan& scan, int component) {
  const jpeg::TablePair* pair =
      pointer_to<const jpeg::TablePair>(scan.tables) + scan.components[component].pair;
  copy_together(&tile.ac, &pair->ac, sizeof tile.ac);
  const std::uint32_t entry = pointer_to<const FileTables>(scan.file_tables)
                                  ->coefficients[component][lesser(thread(), jpeg::kBlockSize - 1)];
  const std::uint32_t position = entry >> 16;
  tile.placements[thread()] = (entry & 0xFFFF) | (position / 2 * kTileBlocks * 4 + position % 2 * 2) << 16;
  HR_UNROLL
  for (auto& row : tile.coefficients) row[thread()] = 0;
}

HR_DEVICE BlockEntry entry_of(const Scan& scan, const ComponentBlocks& component, unsigned x, unsigned y) {
  const auto across = static_cast<unsigned>(component.across);
  const auto down = static_cast<unsigned>(component.down);
  const unsigned mcu = y / down * scan.mcus_across + x / across;
  const unsigned block = mcu * scan.mcu.length + component.first_in_mcu + y % down * across + x % across;
  return pointer_to<const BlockEntry>(scan.entries)[block - scan.first_block];
}

HR_DEVICE jpeg::SegmentWords words_of(const Scan& scan, const Segment& segment) {
  return {pointer_to<const std::uint32_t>(scan.words), divide_up(segment.end_byte, 4U)};
}

HR_DEVICE void read_coefficients(Tile& tile, const Scan& scan, int component, const BlockEntry& entry) {
  auto* own = reinterpret_cast<unsigned char*>(&tile.coefficients[0][thread()]);
  const auto put = [&](int index, int value) {
    const std::uint32_t placement = tile.placements[index];
    // The offset in the upper half cannot reach the lower half of the product.
    *reinterpret_cast<std::uint16_t*>(own + (placement >> 16)) =
        static_cast<std::uint16_t>(static_cast<std::uint32_t>(value) * placement);
  };
  const Segment segment = pointer_to<const Segment>(scan.segments)[entry.segment];
  std::uint32_t dc = entry.dc_in_piece + scan.dc.before(entry.piece)[component];
  if (entry.segment > 0) dc -= scan.dc.before(segment.first_piece)[component];
  jpeg::read_ac(words_of(scan, segment), entry.ac_bit, tile.ac, put);
  put(0, static_cast<int>(dc));
}

/// Writes the samples of a block that overflows. It is not inlined, to keep it out of the other blocks' way.
__device__ __attribute__((noinline)) void transform_overflowing(const Tile& tile, jpeg::SegmentWords words,
                                                                std::uint32_t ac_bit, Address corner,
                                                                int pitch) {
  // A product can be zero where the coefficient is not, so this goes back to the codes.
  bool first_row_only = true;
  jpeg::read_ac(words, ac_bit, tile.ac, [&](int index, int value) {
    if (value != 0 && (tile.placements[index] >> 16) >= sizeof tile.coefficients / jpeg::kBlockSide)
      first_row_only = false;
  });
  int block[jpeg::kBlockSize];
  HR_NO_UNROLL
  for (int i = 0; i < jpeg::kBlockSize; ++i)
    block[i] = static_cast<int>(jpeg::wrap_to_16_bits(tile.coefficients[i / 2][thread()] >> (i % 2 * 16)));
  jpeg::write_overflowing(block, first_row_only, corner, pitch);
}

HR_KERNEL(kTileBlocks) hr_transform_blocks(const Launch<Scan> launch) {
  __shared__ Tile tile;
  const auto [scan, tile_index] = assignment<kTileBlocks>(launch);
  int c = 0;
  while (c + 1 < scan.component_count && tile_index >= scan.components[c + 1].first_tile) ++c;
  const ComponentBlocks component = scan.components[c];
  const auto index = static_cast<unsigned>((tile_index - component.first_tile) * kTileBlocks + thread());
  const auto x = static_cast<int>(component.blocks.x + index % static_cast<unsigned>(component.blocks.width));
  const auto y = static_cast<int>(component.blocks.y + index / static_cast<unsigned>(component.blocks.width));
  const bool exists = y < bottom(component.blocks);
  const BlockEntry entry = exists ? entry_of(scan, component, x, y) : BlockEntry{};
  prepare_tile(tile, scan, c);
  __syncthreads();
  if (entry.ac_bit != 0) read_coefficients(tile, scan, c, entry);
  __syncwarp();
  if (!exists) return;

  int block[jpeg::kBlockSize];
  HR_UNROLL
  for (int i = 0; i < jpeg::kBlockSize / 2; ++i) {
    const std::uint32_t both = tile.coefficients[i][thread()];
    block[2 * i] = static_cast<std::int16_t>(both);
    block[2 * i + 1] = static_cast<std::int32_t>(both) >> 16;
  }
  const Address corner = component.origin + (std::int64_t{y} * component.pitch + x) * jpeg::kBlockSide;
  const bool fits = jpeg::inverse_dct(block, [&](int row, std::uint32_t left, std::uint32_t right) {
    *pointer_to<uint2>(corner + row * component.pitch) = make_uint2(left, right);
  });
  if (fits) return;
  const Segment segment = pointer_to<const Segment>(scan.segments)[entry.segment];
  transform_overflowing(tile, words_of(scan, segment), entry.ac_bit, corner, component.pitch);
}

}  // namespace headrace::cuda
