// Finding the decoder's state at the start of every piece, by rounds of guesses.
#include "backend/cuda/decode/jpeg/group.cuh"
#include "codecs/jpeg/slow_resync.hpp"

namespace headrace::cuda {

/// What is known of the pieces of a group and its lead-in, one for each thread.
struct Board {
  std::uint16_t starts[kThreads];
  std::uint16_t ends[kThreads];
  std::uint16_t blocks[kThreads];
  std::uint16_t first_words[kThreads];
  /// The pieces to walk in this round. Gathering them keeps the warps full as the rounds thin out.
  std::uint8_t queue[kThreads];
  int queued;

  HR_DEVICE PieceRecord record(int slot) const { return {{starts[slot]}, {{ends[slot]}, blocks[slot]}}; }
  HR_DEVICE void set_end(int slot, jpeg::PieceEnd end) {
    ends[slot] = end.state.packed;
    blocks[slot] = end.blocks;
  }
};

/// The latest results for a thread's piece, so that a start that has been tried is not decoded again.
struct PastWalks {
  static constexpr int kCount = 4;
  PieceRecord walks[kCount];

  HR_DEVICE explicit PastWalks(PieceRecord first) {
    HR_UNROLL
    for (PieceRecord& walk : walks) walk = first;
  }

  HR_DEVICE void add(PieceRecord latest) {
    HR_UNROLL
    for (int i = kCount - 1; i > 0; --i) walks[i] = walks[i - 1];
    walks[0] = latest;
  }

  HR_DEVICE bool recall(std::uint16_t start, jpeg::PieceEnd& end) const {
    bool found = false;
    HR_UNROLL
    for (const PieceRecord& walk : walks) {
      if (walk.start.packed == start) end = walk.end, found = true;
    }
    return found;
  }
};

/// Walks the `count` pieces in the queue. A barrier must follow.
HR_DEVICE void walk_queue(Board& board, const Group& group, jpeg::Cycle pairs, int count) {
  constexpr int kFlatBlocks = 128;
  if (thread() >= count) return;
  const auto words = [&group](std::uint32_t index) { return group.words[index]; };
  const int slot = board.queue[thread()];
  const std::uint32_t bit = 32U * board.first_words[slot];
  const jpeg::PieceState start{board.starts[slot]};
  board.set_end(slot, board.blocks[slot] < kFlatBlocks
                          ? jpeg::skim_piece(words, bit, start, group.tables, pairs)
                          : jpeg::skim_flat_piece(words, bit, start, group.tables, pairs));
}

/// Starts each piece that `follows` where its predecessor ends, and passes on the ends that are known.
/// Says whether the thread's own piece must be walked.
HR_DEVICE bool pass_on_ends(Board& board, const PastWalks& past, bool follows) {
  const int t = thread();
  bool stale = false;
  bool recalled = false;
  do {
    const bool moves = follows && board.starts[t] != board.ends[t - 1];
    if (moves) board.starts[t] = board.ends[t - 1];
    __syncthreads();
    jpeg::PieceEnd end;
    recalled = moves && past.recall(board.starts[t], end);
    if (recalled) board.set_end(t, end);
    if (moves) stale = !recalled;
  } while (__syncthreads_or(recalled) != 0);
  return stale;
}

/// Walks pieces until each starts where its predecessor ends, and says whether they got there. `stale` marks
/// those to begin with.
HR_DEVICE bool run_rounds(Board& board, const Group& group, jpeg::Cycle pairs, bool stale, bool follows,
                          bool walks) {
  const int t = thread();
  PastWalks past({{jpeg::PieceState::kCount}, {}});
  for (int round = 0, taken = 0;; ++round) {
    if (stale && walks) board.queue[atomicAdd(&board.queued, 1) - taken] = static_cast<std::uint8_t>(t);
    const int count = __syncthreads_count(stale && walks);
    if (count == 0 || round == kMostRounds) return count == 0;
    taken += count;
    walk_queue(board, group, pairs, count);
    __syncthreads();
    if (stale) past.add(board.record(t));
    stale = pass_on_ends(board, past, follows);
  }
}

/// Notes how many blocks come before each piece of a group, given those of the thread's own.
HR_DEVICE void count_blocks(const Scan& scan, int group, bool owns, std::uint32_t piece,
                            std::uint32_t blocks) {
  const BlockSum<std::uint32_t> sum = block_sum(owns ? blocks : 0);
  if (owns) pointer_to<std::uint32_t>(scan.blocks.in_group)[piece] = sum.before;
  if (thread() == 0) pointer_to<std::uint32_t>(scan.blocks.of_groups)[group] = sum.total;
}

/// Settles a group: from guesses, or from its records where its first piece has `start` instead.
HR_DEVICE void settle_group(const Scan& scan, int group_index, bool guess, jpeg::PieceState start) {
  __shared__ Board board;
  const int t = thread();
  const int first_index = group_index * kGroupPieces - kLeadInPieces;
  const int first_thread = guess && group_index > 0 ? 0 : kLeadInPieces;
  const bool exists = t >= first_thread && first_index + t < static_cast<int>(scan.piece_count);
  const Piece piece = locate_piece(scan, exists ? first_index + t : 0);
  PieceRecord* records = pointer_to<PieceRecord>(scan.pieces);
  const Group group = load_group(scan, first_index + first_thread);

  const PieceRecord known = exists && !guess ? records[piece.index] : PieceRecord{};
  board.starts[t] = t == first_thread ? start.packed : known.start.packed;
  board.set_end(t, known.end);
  board.first_words[t] = static_cast<std::uint16_t>(piece.first_word - group.first_word);
  if (t == 0) board.queued = 0;
  __syncthreads();
  // No piece starts where a segment's last one ends, so that one is not walked here.
  const bool settled = run_rounds(board, group, scan.pairs, guess || t == first_thread,
                                  exists && t > first_thread && !piece.first, exists && !piece.last);
  if (!settled) {
    if (t == 0) atomicMax(&scan.unsettled, scan.piece_count - group_index * kGroupPieces);
    return;
  }
  const bool owns = exists && t >= kLeadInPieces;
  if (owns) records[piece.index] = board.record(t);
  count_blocks(scan, group_index, owns, piece.index, board.blocks[t]);
}

HR_KERNEL(kThreads) hr_build_tables(const Launch<Scan> launch) {
  __shared__ jpeg::TablePair pair;
  const auto [scan, index] = assignment(launch);
  if (index == 0 && thread() == 0) {
    const Segment end = pointer_to<const Segment>(scan.segments)[scan.segment_count];
    scan.word_count = end.first_word;
    scan.piece_count = end.first_piece;
  }
  const jpeg::HuffmanSpec* specs = pointer_to<const FileTables>(scan.file_tables)->huffman + 2 * index;
  pair.dc.fill(specs[0], true, thread(), kThreads);
  pair.ac.fill(specs[1], false, thread(), kThreads);
  __syncthreads();
  pair.strides.fill(pair.ac, thread(), kThreads);
  __syncthreads();
  copy_together(pointer_to<jpeg::TablePair>(scan.tables) + index, &pair, sizeof pair);
}

HR_KERNEL(kThreads) hr_guess_pieces(const Launch<Scan> launch) {
  const auto [scan, group] = assignment(launch);
  if (group < scan.group_count()) settle_group(scan, group, true, {});
}

HR_KERNEL(kThreads) hr_join_groups(const Launch<Scan> launch) {
  const auto [scan, group] = assignment(launch);
  const auto first = static_cast<std::uint32_t>(group * kGroupPieces);
  // Another block may be giving up on the scan, so one thread looks for all.
  if (group == 0 || __syncthreads_or(thread() == 0 && first >= scan.first_unsettled()) != 0) return;
  const PieceRecord* records = pointer_to<const PieceRecord>(scan.pieces);
  const jpeg::PieceState start = records[first - 1].end.state;
  if (start.packed != records[first].start.packed) settle_group(scan, group, false, start);
}

HR_KERNEL(kThreads) hr_sum_blocks(const Launch<Scan> launch) {
  const Scan& scan = own_item(launch);
  for (std::uint32_t first = scan.first_unsettled(); first < scan.piece_count; first += kGroupPieces) {
    const std::uint32_t piece = first + threadIdx.x;
    const bool owns = thread() < kGroupPieces && piece < scan.piece_count;
    count_blocks(scan, static_cast<int>(first / kGroupPieces), owns, piece,
                 owns ? pointer_to<const PieceRecord>(scan.pieces)[piece].end.blocks : 0);
  }
  __syncthreads();
  sum_in_place(pointer_to<std::uint32_t>(scan.blocks.of_groups), scan.group_count());
}

}  // namespace headrace::cuda
