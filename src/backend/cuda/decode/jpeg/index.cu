// Listing the blocks, once every piece knows its start.
#include "backend/cuda/decode/jpeg/group.cuh"

namespace headrace::cuda {

/// What a piece has to list, with bits counted from the start of the scan.
HR_DEVICE jpeg::PieceRange range_of(const Scan& scan, const Piece& piece) {
  const Segment& segment = pointer_to<const Segment>(scan.segments)[piece.segment];
  const std::uint32_t segment_start = piece.segment * scan.blocks_in_segment;
  const std::uint32_t segment_stop = segment_start + scan.blocks_in_segment;
  // DC values start again in each segment, so one that ends above the region has nothing to add.
  const std::uint32_t stop = segment_stop <= scan.first_block ? 0 : lesser(segment_stop, scan.stop_block);
  return {32 * piece.first_word, 8 * segment.end_byte, piece.last,
          segment_start + scan.blocks.before(piece.index) - scan.blocks.before(segment.first_piece), stop};
}

HR_DEVICE jpeg::DcSums list_piece(const Scan& scan, const Group& group, const Piece& piece,
                                  const jpeg::PieceRange& range) {
  const std::uint32_t end_word = divide_up(range.data_end, 32U);
  const std::uint32_t first_wanted = scan.first_block;
  BlockEntry* entries = pointer_to<BlockEntry>(scan.entries);
  const auto words = [&](std::uint32_t index) {
    return index < end_word ? group.words[index - group.first_word] : 0;
  };
  const auto found = [&](std::uint32_t block, std::uint32_t ac_bit, std::uint32_t dc) {
    if (block >= first_wanted) entries[block - first_wanted] = {ac_bit, dc, piece.index, piece.segment};
  };
  const jpeg::PieceState start = pointer_to<const PieceRecord>(scan.pieces)[piece.index].start;
  return jpeg::list_blocks(words, range, start, group.tables, scan.pairs, scan.mcu, found,
                           [&](std::uint32_t block) { found(block, 0, 0); });
}

HR_KERNEL(kThreads) hr_list_blocks(const Launch<Scan> launch) {
  const auto [scan, group_index] = assignment(launch);
  if (group_index >= scan.group_count()) return;
  const auto first_piece = static_cast<std::uint32_t>(group_index * kGroupPieces);
  const bool exists = thread() < kGroupPieces && first_piece + threadIdx.x < scan.piece_count;
  const Piece piece = locate_piece(scan, exists ? first_piece + threadIdx.x : 0);
  const jpeg::PieceRange range = range_of(scan, piece);
  const bool wanted = exists && range.first_block < range.stop_block;

  jpeg::DcSums sums;
  if (__syncthreads_or(wanted) != 0) {
    const Group group = load_group(scan, first_piece);
    __syncthreads();
    if (wanted) sums = list_piece(scan, group, piece, range);
  }
  const BlockSum<jpeg::DcSums> dc = block_sum(sums);
  if (exists) pointer_to<jpeg::DcSums>(scan.dc.in_group)[piece.index] = dc.before;
  if (thread() == 0) pointer_to<jpeg::DcSums>(scan.dc.of_groups)[group_index] = dc.total;
}

HR_KERNEL(kThreads) hr_sum_dc(const Launch<Scan> launch) {
  const Scan& scan = own_item(launch);
  sum_in_place(pointer_to<jpeg::DcSums>(scan.dc.of_groups), scan.group_count());
}

}  // namespace headrace::cuda
