#include "backend/cuda/decode/jpeg/job.hpp"

#include <algorithm>
#include <utility>

#include "codecs/jpeg/layout.hpp"

namespace headrace::cuda {

using jpeg::kBlockSide;

JpegJob::JpegJob(const EncodedFile& file, Rect region) : file_(&file) {
  scan_.component_count = planes_.count = jpeg::header_of(file).component_count;
  planes_.ycc = jpeg::header_of(file).ycc;
  assign_tables();
  choose_blocks(region);
}

void JpegJob::assign_tables() {
  const auto& components = jpeg::header_of(*file_).components;
  for (int c = 0; c < scan_.component_count; ++c) {
    ComponentBlocks& blocks = scan_.components[c];
    blocks.pair = pair_of(jpeg::header_of(*file_), c);
    scan_.pair_count = std::max(scan_.pair_count, blocks.pair + 1);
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
  const jpeg::Header& header = jpeg::header_of(*file_);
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

void JpegJob::place(const ScanUpload& upload, Address uploaded, ScratchCursor& cursor, Scan& scan,
                    jpeg::Planes& planes) const {
  scan = scan_;
  planes = planes_;
  scan.file_tables = uploaded;
  scan.segments = uploaded + sizeof(FileTables);
  scan.words = upload.is_in_place ? cursor.take(upload.capacity) : uploaded + upload.words_offset;
  scan.piece_count = upload.most_pieces;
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

std::size_t JpegJob::work_bytes(const ScanUpload& upload) const {
  ScratchCursor cursor;
  Scan scan;
  jpeg::Planes planes;
  place(upload, 0, cursor, scan, planes);
  return cursor.end();
}

}  // namespace headrace::cuda
