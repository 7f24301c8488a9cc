// Finding the decoder's state at the start of every piece.
#include "backend/cuda/kernels/jpeg_group.cuh"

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
};

/// Walks pieces until each starts where its predecessor ends. `stale` marks those to begin with.
HR_DEVICE void run_rounds(Board& board, const Group& group, jpeg::Cycle pairs, bool stale, bool follows,
                          bool walks) {
  const auto words = [&group](std::uint32_t index) { return group.words[index]; };
  const int t = thread();
  for (int taken = 0;;) {
    if (stale && walks) board.queue[atomicAdd(&board.queued, 1) - taken] = static_cast<std::uint8_t>(t);
    const int count = __syncthreads_count(stale && walks);
    if (count == 0) return;
    taken += count;
    if (t < count) {
      const int slot = board.queue[t];
      const jpeg::PieceEnd end =
          jpeg::skim_piece(words, 32U * board.first_words[slot], {board.starts[slot]}, group.tables, pairs);
      board.ends[slot] = end.state.packed;
      board.blocks[slot] = end.blocks;
    }
    __syncthreads();
    stale = follows && board.starts[t] != board.ends[t - 1];
    if (stale) board.starts[t] = board.ends[t - 1];
  }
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

  PieceRecord known = exists && !guess ? records[piece.index] : PieceRecord{};
  if (guess && scan.hints != 0) known.start = pointer_to<const jpeg::PieceState>(scan.hints)[piece.index];
  board.starts[t] = t == first_thread && !guess ? start.packed : known.start.packed;
  board.ends[t] = known.end.state.packed;
  board.blocks[t] = known.end.blocks;
  board.first_words[t] = static_cast<std::uint16_t>(piece.first_word - group.first_word);
  if (t == 0) board.queued = 0;
  __syncthreads();
  // Nothing follows from the last piece of a segment, so it is not walked here.
  run_rounds(board, group, scan.pairs, guess || t == first_thread, exists && t > first_thread && !piece.first,
             exists && !piece.last);

  const bool owns = exists && t >= kLeadInPieces;
  const BlockSum<std::uint32_t> blocks = block_sum<std::uint32_t>(owns ? board.blocks[t] : 0);
  if (owns) {
    records[piece.index] = {{board.starts[t]}, {{board.ends[t]}, board.blocks[t]}};
    pointer_to<std::uint32_t>(scan.blocks.in_group)[piece.index] = blocks.before;
  }
  if (t == 0) pointer_to<std::uint32_t>(scan.blocks.of_groups)[group_index] = blocks.total;
}

/// Where the piece before a group ends. The last piece of a segment has 0, which is the next one's start.
HR_DEVICE std::uint16_t end_before(const Scan& scan, int group) {
  return pointer_to<const volatile PieceRecord>(scan.pieces)[group * kGroupPieces - 1].end.state.packed;
}

HR_DEVICE std::uint16_t start_of(const Scan& scan, int group) {
  return pointer_to<const PieceRecord>(scan.pieces)[group * kGroupPieces].start.packed;
}

HR_DEVICE void join_group(const Scan& scan, int group) {
  // Another block may be changing the predecessor, so one thread reads it for all. A later pass checks again.
  __shared__ std::uint16_t start;
  __syncthreads();
  if (thread() == 0) start = end_before(scan, group);
  if (__syncthreads_or(thread() == 0 && start != start_of(scan, group)) != 0)
    settle_group(scan, group, false, {start});
}

HR_KERNEL(kThreads) hr_build_tables(const Launch<Scan> launch) {
  __shared__ jpeg::TablePair pair;
  const auto [scan, index] = assignment(launch);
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
  settle_group(scan, group, true, {});
}

HR_KERNEL(kThreads) hr_join_groups(const Launch<Scan> launch) {
  const auto [scan, group] = assignment(launch);
  if (group > 0) join_group(scan, group);
}

HR_KERNEL(kThreads) hr_finish_pieces(const Launch<Scan> launch) {
  const Scan& scan = own_item(launch);
  const int groups = scan.group_count();
  for (int first = 1; first < groups; first += kThreads) {
    const int own = first + thread();
    if (__syncthreads_or(own < groups && end_before(scan, own) != start_of(scan, own)) == 0) continue;
    for (int group = first; group < lesser(first + kThreads, groups); ++group) join_group(scan, group);
    __syncthreads();
  }
  sum_in_place(pointer_to<std::uint32_t>(scan.blocks.of_groups), groups);
}

}  // namespace headrace::cuda
