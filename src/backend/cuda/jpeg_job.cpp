#include "backend/cuda/jpeg_job.hpp"

#include <algorithm>
#include <utility>

#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/scan.hpp"
#include "core/prefetch.hpp"

namespace headrace::cuda {
namespace {

using jpeg::kBlockSide;

// Bit positions are 32 bits wide, and restart markers can make a scan grow.
constexpr std::size_t kLargestFile = std::size_t{256} << 20;

}  // namespace

std::optional<JpegJob> JpegJob::make(const Source& source, Rect region) {
  const auto* file = std::get_if<JpegFile>(&source.content);
  if (file == nullptr || !file->header.simple || is_empty(region)) return {};
  const std::size_t bytes = file->file.bytes.size();
  if (bytes > kLargestFile || !file->header.segments_fit(bytes)) return {};
  return JpegJob(*file, region);
}

JpegJob::JpegJob(const JpegFile& file, Rect region) : file_(&file) {
  scan_.component_count = planes_.count = file.header.component_count;
  planes_.ycc = file.header.ycc;
  assign_tables();
  choose_blocks(region);
  const std::size_t scan_bytes = file_bytes() - file.header.scan;
  const std::size_t capacity = jpeg::unstuffed_capacity(scan_bytes, scan_.segment_count);
  scan_.piece_count = static_cast<std::uint32_t>(capacity / (4 * jpeg::kPieceWords) + scan_.segment_count);
  words_offset_ = round_up<std::size_t>(sizeof(FileTables) + (scan_.segment_count + 1) * sizeof(Segment), 64);
  upload_bytes_ = round_up(words_offset_ + capacity, ScratchCursor::kAlignment);
}

void JpegJob::assign_tables() {
  const auto& components = file_->header.components;
  for (int c = 0; c < scan_.component_count; ++c) {
    ComponentBlocks& blocks = scan_.components[c];
    int twin = 0;
    while (components[twin].dc != components[c].dc || components[twin].ac != components[c].ac) ++twin;
    blocks.pair = twin < c ? scan_.components[twin].pair : scan_.pair_count++;
    blocks.across = components[c].across;
    blocks.down = components[c].down;
    blocks.first_in_mcu = scan_.mcu.length;
    for (int i = 0; i < blocks.across * blocks.down; ++i, ++scan_.mcu.length) {
      scan_.mcu.values |= static_cast<std::uint32_t>(c) << (2 * scan_.mcu.length);
      scan_.pairs.values |= static_cast<std::uint32_t>(blocks.pair) << (2 * scan_.mcu.length);
    }
  }
  scan_.pairs.length = scan_.pair_count == 1 ? 1 : scan_.mcu.length;
}

void JpegJob::choose_blocks(Rect region) {
  const jpeg::Header& header = file_->header;
  int first_row = INT32_MAX;
  int end_row = 0;
  int tiles = 0;
  for (int c = 0; c < scan_.component_count; ++c) {
    ComponentBlocks& component = scan_.components[c];
    jpeg::Samples& samples = planes_.components[c] = jpeg::samples_under(header, c, region);
    component.blocks = jpeg::blocks_of(samples);
    component.pitch = samples.pitch = round_up(component.blocks.width * kBlockSide, 32);
    component.first_tile = std::exchange(tiles, tiles + component.tile_count());
    first_row = std::min(first_row, component.blocks.y / component.down);
    end_row = std::max(end_row, divide_up(bottom(component.blocks), component.down));
  }
  scan_.mcus_across = header.mcus().width;
  scan_.segment_count = header.segment_count();
  scan_.blocks_in_segment = header.mcus_in_segment() * scan_.mcu.length;
  scan_.first_block = first_row * scan_.mcus_across * scan_.mcu.length;
  scan_.stop_block = end_row * scan_.mcus_across * scan_.mcu.length;
}

bool JpegJob::stage_tables(FileTables& tables) const {
  const auto file = file_->file.bytes;
  for (int c = 0, pairs = 0; c < scan_.component_count; ++c) {
    const jpeg::Component& component = file_->header.components[c];
    const auto quantisers = jpeg::read_quantisers(file, component.quantisation);
    for (std::size_t i = 0; i < quantisers.size(); ++i)
      tables.coefficients[c][i] = quantisers[i] | std::uint32_t{jpeg::kNaturalOrder[i]} << 16;
    if (scan_.components[c].pair < pairs) continue;
    jpeg::HuffmanSpec* specs = tables.huffman + std::ptrdiff_t{2} * pairs++;
    specs[0] = jpeg::read_huffman_spec(file, component.dc);
    specs[1] = jpeg::read_huffman_spec(file, component.ac);
    if (!specs[0].is_valid(true) || !specs[1].is_valid(false)) return false;
  }
  return true;
}

bool JpegJob::stage(std::uint8_t* upload) {
  prefetch(file_->file.bytes.subspan(file_->header.scan), jpeg::kReadAhead);
  if (!stage_tables(*reinterpret_cast<FileTables*>(upload))) return false;
  std::vector<std::uint32_t> ends(scan_.segment_count);
  const auto written =
      jpeg::unstuff(file_->file.bytes.subspan(file_->header.scan), upload + words_offset_, ends);
  if (!written) return false;
  auto* segment = reinterpret_cast<Segment*>(upload + sizeof(FileTables));
  std::uint32_t word = 0;
  std::uint32_t piece = 0;
  for (const std::uint32_t end : ends) {
    *segment++ = {word, end, piece};
    const std::uint32_t end_word = divide_up(end, 4U);
    piece += std::max(divide_up(end_word - word, jpeg::kPieceWords), 1U);
    word = end_word;
  }
  *segment = {word, 4 * word, piece};
  scan_.word_count = word;
  scan_.piece_count = piece;
  return true;
}

void JpegJob::place(Address upload, ScratchCursor& cursor, Scan& scan, jpeg::Planes& planes) const {
  scan = scan_;
  planes = planes_;
  scan.file_tables = upload;
  scan.segments = upload + sizeof(FileTables);
  scan.words = upload + words_offset_;
  const std::size_t pieces = scan.piece_count;
  const std::size_t groups = scan.group_count();
  scan.tables = cursor.take(scan.pair_count * sizeof(jpeg::TablePair));
  scan.pieces = cursor.take(pieces * sizeof(PieceRecord));
  scan.blocks = {cursor.take(pieces * sizeof(std::uint32_t)), cursor.take(groups * sizeof(std::uint32_t))};
  scan.dc = {cursor.take(pieces * sizeof(jpeg::DcSums)), cursor.take(groups * sizeof(jpeg::DcSums))};
  scan.entries = cursor.take((scan.stop_block - scan.first_block) * sizeof(BlockEntry));
  for (int c = 0; c < scan.component_count; ++c) {
    ComponentBlocks& component = scan.components[c];
    const std::size_t block_row = std::size_t{kBlockSide} * component.pitch;
    component.origin = planes.components[c].origin = cursor.take(component.blocks.height * block_row) -
                                                     component.blocks.y * block_row -
                                                     std::size_t{kBlockSide} * component.blocks.x;
  }
}

std::size_t JpegJob::work_bytes() const {
  ScratchCursor cursor;
  Scan scan;
  jpeg::Planes planes;
  place(0, cursor, scan, planes);
  return cursor.end();
}

}  // namespace headrace::cuda
