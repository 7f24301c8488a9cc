// From a tile's coefficients to its bits.
#include "backend/cuda/encode/tile_samples.cuh"
#include "codecs/jpeg/optimal_codes.hpp"

namespace headrace::cuda {

using CoefficientPairs = decltype(TileCoefficients::pairs);

HR_DEVICE int half_of(std::uint32_t pair, int half) {
  return static_cast<std::int32_t>(half == 0 ? pair << 16 : pair) >> 16;
}

/// The symbols of a thread's block, if it has one.
class BlockSymbols {
 public:
  /// Copies the block to the thread's column of `pairs`, which is in shared memory.
  HR_DEVICE BlockSymbols(const EncodeItem& item, int index, CoefficientPairs& pairs) : pairs_(pairs) {
    const McuTile tile = McuTile::of(item.grid, item.mcus(), index);
    if (!tile.has_block()) return;
    const TileCoefficients* stored = pointer_to<const TileCoefficients>(item.coefficients) + index;
    kind_ = tile.own_kind();
    nonzero_ = stored->nonzero[thread()];
    HR_UNROLL
    for (int i = 0; i < jpeg::kBlockSize / 2; ++i) {
      if (i == 0 || (nonzero_ >> (2 * i) & 3) != 0) pairs[i][thread()] = stored->pairs[i][thread()];
    }
    dc_difference_ = half_of(pairs[0][thread()], 0) - previous_dc(tile, stored);
    exists_ = true;
  }

  /// 0 for luma, and 1 for chroma.
  HR_DEVICE int kind() const { return kind_; }

  template <class Put>
  HR_DEVICE void for_each(Put put) const {
    const auto coefficient = [&](int index) { return half_of(pairs_[index >> 1][thread()], index & 1); };
    if (exists_) jpeg::for_each_symbol(dc_difference_, nonzero_, coefficient, put);
  }

 private:
  // Of the component's block before this one, which may be in the tile before.
  HR_DEVICE static int previous_dc(const McuTile& tile, const TileCoefficients* stored) {
    const jpeg::McuGrid& grid = tile.grid;
    const int block = tile.own_block();
    const int back = tile.own_kind() == 1 ? grid.blocks()
                     : block > 0          ? 1
                                          : grid.blocks() - grid.luma_blocks() + 1;
    if (thread() >= back) return half_of(stored->pairs[0][thread() - back], 0);
    if (tile.first == 0) return 0;
    return half_of(stored[-1].pairs[0][mcus_in_tile(grid) * grid.blocks() + thread() - back], 0);
  }

  const CoefficientPairs& pairs_;
  bool exists_ = false;
  int kind_ = 0;
  int dc_difference_ = 0;
  std::uint64_t nonzero_ = 0;
};

HR_KERNEL(kThreads) hr_count_symbols(const Launch<EncodeItem> launch) {
  __shared__ CoefficientPairs pairs;
  __shared__ jpeg::PerSymbol counts;
  const auto [item, index] = assignment(launch);
  const BlockSymbols symbols(item, index, pairs);
  for (int i = thread(); i < jpeg::kSymbolCount; i += kThreads) counts.values[0][i] = counts.values[1][i] = 0;
  __syncthreads();
  symbols.for_each(
      [&](int symbol, std::uint32_t, int) { atomicAdd(&counts.values[symbols.kind()][symbol], 1U); });
  __syncthreads();
  jpeg::PerSymbol& totals = *pointer_to<jpeg::PerSymbol>(item.codes);
  for (int i = thread(); i < 2 * jpeg::kSymbolCount; i += kThreads) {
    const std::uint32_t count = counts.values[i / jpeg::kSymbolCount][i % jpeg::kSymbolCount];
    if (count != 0) atomicAdd(&totals.values[i / jpeg::kSymbolCount][i % jpeg::kSymbolCount], count);
  }
}

/// One thread of a warp makes each table.
HR_KERNEL(kThreads) hr_optimise_codes(const Launch<EncodeItem> launch) {
  __shared__ jpeg::CodeOptimiser optimisers[jpeg::CodeSpecs::kTables];
  __shared__ jpeg::CodeSpecs specs;
  __shared__ jpeg::PerSymbol counts;
  const EncodeItem& item = own_item(launch);
  jpeg::PerSymbol* codes = pointer_to<jpeg::PerSymbol>(item.codes);
  copy_together(&counts, codes, sizeof counts);
  __syncthreads();
  const int table = thread() / kWarp;
  if (thread() % kWarp == 0 && table < (item.grid.colour ? 4 : 2)) {
    const int symbols = table % 2 == 0 ? jpeg::kSymbolCount - jpeg::kFirstDcSymbol : jpeg::kFirstDcSymbol;
    optimisers[table].build(counts.of_table(table), symbols, specs.tables[table]);
    jpeg::assign_codes(specs.tables[table], codes->of_table(table));
  }
  __syncthreads();
  copy_together(&pointer_to<ScanReport>(item.report)->codes, &specs, sizeof specs);
}

/// Adds bits to zeroed words that other threads share. A word's first bit is its highest.
class SharedBitWriter {
 public:
  HR_DEVICE SharedBitWriter(std::uint32_t* words, std::uint32_t first_bit)
      : next_(words + first_bit / 32), held_(static_cast<int>(first_bit % 32)) {}

  /// At most 32.
  HR_DEVICE void put(std::uint32_t bits, int count) {
    bits_ = bits_ << count | bits;
    held_ += count;
    if (held_ < 32) return;
    held_ -= 32;
    atomicOr(next_++, static_cast<std::uint32_t>(bits_ >> held_));
  }

  HR_DEVICE void flush() {
    if (const auto rest = static_cast<std::uint32_t>(bits_ << (32 - held_)); rest != 0) atomicOr(next_, rest);
  }

 private:
  std::uint32_t* next_;
  std::uint64_t bits_ = 0;
  int held_;
};

HR_KERNEL(kThreads) hr_code_tiles(const Launch<EncodeItem> launch) {
  __shared__ CoefficientPairs pairs;
  __shared__ jpeg::PerSymbol all_codes;
  __shared__ std::uint32_t first_word;
  const auto [item, index] = assignment(launch);
  const BlockSymbols symbols(item, index, pairs);
  copy_together(&all_codes, pointer_to<const void>(item.codes), sizeof all_codes);
  __syncthreads();

  const std::uint32_t* codes = all_codes.values[symbols.kind()];
  const int filling = index == item.tile_count - 1 && thread() == kThreads - 1 ? 7 : 0;
  int length = filling;
  symbols.for_each(
      [&](int symbol, std::uint32_t, int count) { length += jpeg::code_length(codes[symbol]) + count; });
  const BlockSum<std::uint32_t> bits = block_sum(static_cast<std::uint32_t>(length));
  const std::uint32_t word_count = divide_up(bits.total, 32U);
  BitPool& pool = *pointer_to<BitPool>(item.pool);
  if (thread() == 0) {
    first_word = atomicAdd(&pool.taken_by_tiles, word_count);
    pointer_to<TileBits>(item.tiles)[index] = {first_word, bits.total, 0};
  }
  __syncthreads();
  if (first_word + word_count > pool.capacity) return;

  std::uint32_t* words = pointer_to<std::uint32_t>(pool.tile_words) + first_word;
  for (std::uint32_t i = threadIdx.x; i < word_count; i += kThreads) words[i] = 0;
  __syncthreads();
  SharedBitWriter writer(words, bits.before);
  symbols.for_each([&](int symbol, std::uint32_t value, int count) {
    writer.put(jpeg::code_bits(codes[symbol]) << count | value, jpeg::code_length(codes[symbol]) + count);
  });
  writer.put((1U << filling) - 1, filling);
  writer.flush();
}

}  // namespace headrace::cuda
