#include "backend/cuda/encode/encoding.hpp"

#include <numeric>

#include "backend/cuda/commands.hpp"
#include "backend/cuda/decode/decoder.hpp"
#include "backend/cuda/encode/items.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"
#include "codecs/jpeg/file_writer.hpp"
#include "codecs/jpeg/optimal_codes.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

// This many keep both the counts of symbols and the pool's counters in range.
constexpr std::size_t kMostTiles = jpeg::CodeOptimiser::kMostSymbols / (jpeg::kBlockSize * kThreads);
// What a part needs whatever its images: the standard codes, the pool, and the padding of each buffer.
constexpr std::size_t kUploadOverhead = sizeof(jpeg::PerSymbol) + sizeof(BitPool) + 8 * Commands::kAlignment;
constexpr std::size_t kEncodingOverhead = kUploadOverhead + 3 * ScratchCursor::kAlignment;

jpeg::McuGrid mcu_grid(const Raster& raster, const JpegOptions& options) {
  return jpeg::McuGrid::of(raster.size, raster.view.channels,
                           options.subsampling.value_or(Subsampling::Both));
}

// An image's item, its first thread block in each launch, and its own codes.
std::size_t upload_bytes(const JpegOptions& options) {
  constexpr std::size_t kLaunches = 4;
  return sizeof(EncodeItem) + kLaunches * sizeof(int) + (options.optimize ? sizeof(jpeg::PerSymbol) : 0);
}

struct EncodingNeeds {
  std::size_t tiles;
  std::size_t pool_words;
  std::size_t scratch_bytes;
};

EncodingNeeds needs_of(const Raster& raster, const JpegOptions& options, bool for_noise) {
  // Each coefficient takes at most 16 bits of code and 11 of value.
  constexpr std::size_t kMostWords = jpeg::kBlockSize * 27 / 32;
  const std::size_t usual_words = options.quality <= 80 ? 6 : options.quality <= 95 ? 10 : 18;
  const jpeg::McuGrid grid = mcu_grid(raster, options);
  const Rect mcus = grid.covering(whole(raster.size));
  const auto tiles = static_cast<std::size_t>(tiles_for(grid, mcus));
  const std::size_t words =
      static_cast<std::size_t>(area(mcus)) * grid.blocks() * (for_noise ? kMostWords : usual_words) + tiles;
  return {tiles, words,
          tiles * (sizeof(TileCoefficients) + sizeof(TileBits)) + 4 * words + upload_bytes(options)};
}

// Those that all images share, or for each image counts of zero.
std::vector<jpeg::PerSymbol> first_codes(const JpegOptions& options, std::size_t images) {
  std::vector<jpeg::PerSymbol> codes(options.optimize ? images : 1);
  for (int table = 0; !options.optimize && table < jpeg::CodeSpecs::kTables; ++table)
    jpeg::assign_codes(jpeg::standard_codes().tables[table], codes[0].of_table(table));
  return codes;
}

}  // namespace

bool Encoding::fits(const Raster& raster, const JpegOptions& options, std::size_t scratch_bytes) {
  const EncodingNeeds needs = needs_of(raster, options, /*for_noise=*/true);
  return needs.tiles <= kMostTiles && needs.scratch_bytes + kEncodingOverhead <= scratch_bytes;
}

Encoding::Encoding(std::span<const Raster> rasters, const JpegOptions& options, bool for_noise,
                   std::size_t scratch_bytes, Staging& staging)
    : options_(options), staging_(staging), scratch_bytes_(kEncodingOverhead) {
  for (const Raster& raster : rasters) {
    const EncodingNeeds needs = needs_of(raster, options, for_noise);
    const std::size_t tiles = first_tiles_.back() + needs.tiles;
    if (first_tiles_.size() > 1 &&
        (scratch_bytes_ + needs.scratch_bytes > scratch_bytes || tiles > kMostTiles))
      break;
    first_tiles_.push_back(tiles);
    pool_words_ += needs.pool_words;
    scratch_bytes_ += needs.scratch_bytes;
  }
  rasters_ = rasters.first(first_tiles_.size() - 1);

  const auto lay_out = [&](Address start) {
    ScratchCursor cursor(start);
    reports_ = cursor.take(count() * sizeof(ScanReport));
    to_stuff_ = cursor.take(first_tiles_.back() * sizeof(std::uint32_t));
    scans_ = cursor.take(pool_words_ * sizeof(std::uint32_t));
    return cursor.end();
  };
  lay_out(address_of(staging_.download.reserve(lay_out(0))));
  staging_.items.reserve(count() * upload_bytes(options) + kUploadOverhead);
}

void Encoding::queue(const Lane& lane, Kernels& kernels) {
  const TraceRange range("headrace: launch");
  ScratchCursor cursor(lane.scratch);
  const Address coefficients = cursor.take(first_tiles_.back() * sizeof(TileCoefficients));
  const Address tiles = cursor.take(first_tiles_.back() * sizeof(TileBits));
  const BitPool empty_pool{cursor.take(pool_words_ * sizeof(std::uint32_t)), scans_,
                           static_cast<std::uint32_t>(pool_words_), 0, 0};
  Commands commands({staging_.items.data(), count() * upload_bytes(options_) + kUploadOverhead},
                    cursor.end());
  const Address pool = commands.put<BitPool>({&empty_pool, 1});
  const Address codes = commands.put<jpeg::PerSymbol>(first_codes(options_, count()));

  std::vector<EncodeItem> items;
  items.reserve(count());
  for (std::size_t i = 0; i < count(); ++i) {
    const std::size_t first = first_tiles_[i];
    items.push_back({.pixels = rasters_[i].view,
                     .grid = mcu_grid(rasters_[i], options_),
                     .quality = options_.quality,
                     .tile_count = static_cast<int>(first_tiles_[i + 1] - first),
                     .first_word = 0,
                     .pool = pool,
                     .coefficients = coefficients + first * sizeof(TileCoefficients),
                     .tiles = tiles + first * sizeof(TileBits),
                     .codes = codes + (options_.optimize ? i * sizeof(jpeg::PerSymbol) : 0),
                     .report = reports_ + i * sizeof(ScanReport),
                     .to_stuff = to_stuff_ + first * sizeof(std::uint32_t)});
  }
  const Address uploaded = commands.put<EncodeItem>(items);
  const auto for_each_tile = [&](Kernel kernel) {
    commands.launch(kernel, items, uploaded, [](const EncodeItem& item) { return item.tile_count; });
  };
  const auto for_each_image = [&](Kernel kernel) {
    commands.launch_over_all(kernel, count(), uploaded, {static_cast<unsigned>(count()), kThreads});
  };
  for_each_tile(Kernel::hr_forward_blocks);
  if (options_.optimize) {
    for_each_tile(Kernel::hr_count_symbols);
    for_each_image(Kernel::hr_optimise_codes);
  }
  for_each_tile(Kernel::hr_code_tiles);
  for_each_image(Kernel::hr_place_tiles);
  for_each_tile(Kernel::hr_join_tiles);

  // What an earlier batch has left here must not pass for an answer.
  pointer_to<ScanReport>(reports_)->pool_words = 0;
  copy_to_gpu(cursor.end(), staging_.items.data(), commands.size(), lane.stream);
  commands.queue(
      kernels, lane.stream, [] {}, [] {});
}

bool Encoding::deliver(const FileSink& sink) const {
  const TraceRange range("headrace: write files");
  const ScanReport* reports = pointer_to<const ScanReport>(reports_);
  if (reports->pool_words == 0) refuse<DeviceError>("the GPU did not run the encoder's kernels");
  if (reports->pool_words > pool_words_) return false;
  const jpeg::HeaderWriter headers(options_);
  const std::uint32_t* to_stuff = pointer_to<const std::uint32_t>(to_stuff_);
  std::vector<jpeg::UnstuffedFile> files;
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < count(); ++i) {
    const ScanReport& report = reports[i];
    files.push_back(
        {headers.header(rasters_[i], options_.optimize ? report.codes : jpeg::standard_codes()),
         {pointer_to<const std::uint8_t>(scans_ + report.first_word * sizeof(std::uint32_t)), report.bytes},
         std::accumulate(to_stuff + first_tiles_[i], to_stuff + first_tiles_[i + 1], std::size_t{0})});
    sizes.push_back(files.back().size());
  }
  const std::vector<std::uint8_t*> places = sink(sizes);
  constexpr std::size_t kFilesAtOnce = 4;
  parallel_for(
      count(), [&](std::size_t i) { files[i].write(places[i]); }, kFilesAtOnce);
  return true;
}

}  // namespace headrace::cuda
