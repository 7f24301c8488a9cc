// From the bits of an image's tiles to its scan, in host memory.
#include "backend/cuda/encode/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

HR_KERNEL(kThreads) hr_place_tiles(const Launch<EncodeItem> launch) {
  EncodeItem& item = items_of(launch)[blockIdx.x];
  TileBits* tiles = pointer_to<TileBits>(item.tiles);
  std::uint64_t bits = 0;
  for (int first = 0; first < item.tile_count; first += kThreads) {
    const int i = first + thread();
    const BlockSum<std::uint32_t> sum = block_sum(i < item.tile_count ? tiles[i].count : 0U);
    if (i < item.tile_count) tiles[i].before = bits + sum.before;
    bits += sum.total;
  }
  if (thread() != 0) return;
  BitPool& pool = *pointer_to<BitPool>(item.pool);
  item.first_word = atomicAdd(&pool.taken_by_scans, static_cast<std::uint32_t>((bits + 31) / 32));
  ScanReport& report = *pointer_to<ScanReport>(item.report);
  report.bytes = bits / 8;
  report.first_word = item.first_word;
  report.pool_words = pool.taken_by_tiles;
}

HR_DEVICE int bytes_to_stuff(std::uint32_t word) {
  int count = 0;
  HR_UNROLL
  for (int i = 0; i < 4; ++i) count += byte_of(word, i) == 0xFF ? 1 : 0;
  return count;
}

/// A tile writes the words of the scan that begin in it. Only a scan's last tile can be shorter than a word.
HR_KERNEL(kThreads) hr_join_tiles(const Launch<EncodeItem> launch) {
  const auto [item, index] = assignment(launch);
  const BitPool pool = *pointer_to<const BitPool>(item.pool);
  if (pool.overflows()) return;
  const TileBits* tile = pointer_to<const TileBits>(item.tiles) + index;
  const std::uint32_t* tile_words = pointer_to<const std::uint32_t>(pool.tile_words);
  const std::uint32_t* own = tile_words + tile->first_word;
  const std::uint32_t following = index + 1 < item.tile_count ? tile_words[tile[1].first_word] : 0;
  const auto length = static_cast<int>(tile->count);
  const auto skipped = static_cast<int>((32 - tile->before % 32) % 32);
  const std::uint32_t first = item.first_word + static_cast<std::uint32_t>((tile->before + 31) / 32);
  std::uint32_t* out = pointer_to<std::uint32_t>(pool.scan_words) + first;

  int to_stuff = 0;
  // Each warp writes one aligned line, which crosses the bus in one piece.
  for (int i = thread() - static_cast<int>(first % kWarp); 32 * i + skipped < length; i += kThreads) {
    if (i < 0) continue;
    std::uint32_t word =
        jpeg::shift_in(own[i], 32 * (i + 1) < length ? own[i + 1] : 0, static_cast<std::uint32_t>(skipped));
    if (const int left = length - 32 * i - skipped; left < 32) word |= following >> left;
    to_stuff += bytes_to_stuff(word);
    out[i] = __byte_perm(word, 0, 0x0123);
  }
  const int total = block_sum(to_stuff).total;
  if (thread() == 0) pointer_to<std::uint32_t>(item.to_stuff)[index] = static_cast<std::uint32_t>(total);
}

}  // namespace headrace::cuda
