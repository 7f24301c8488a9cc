// The pieces that the rounds leave unsettled, in a time that does not depend on how they resynchronise.
//
// All such pieces of a launch, one scan's after another's, are cut into a span for each thread block. A
// block first maps its span: for every state in which it can start, the state in which it then ends. From
// its scan's last known state, the maps then lead to each span's right start, and the span is walked again.
#include "backend/cuda/decode/jpeg/group.cuh"
#include "codecs/jpeg/slow_resync.hpp"

namespace headrace::cuda {

/// The unsettled pieces at the end of one scan. `before` counts those of the launch's earlier scans.
struct Unsettled {
  const Scan& scan;
  const jpeg::TablePair* tables;
  std::uint32_t before;
  std::uint32_t span_pieces;

  HR_DEVICE std::uint32_t first_span() const { return before / span_pieces; }

  /// The first of the scan's pieces that is in this span or a later one.
  HR_DEVICE std::uint32_t first_piece(std::uint32_t span) const {
    return scan.first_unsettled() + clamped(span * span_pieces, before, before + scan.unsettled) - before;
  }

  HR_DEVICE jpeg::SegmentWords words() const {
    return {pointer_to<const std::uint32_t>(scan.words), scan.word_count};
  }

  HR_DEVICE SpanMap& map(std::uint32_t span) const { return pointer_to<SpanMap>(scan.maps)[span]; }

  /// Walks the scan's pieces in a span, and calls `passed(piece, record)` for each. Gives the last one's end.
  template <class Passed>
  HR_DEVICE jpeg::PieceState walk(std::uint32_t span, jpeg::PieceState state, Passed passed) const {
    for (std::uint32_t index = first_piece(span), stop = first_piece(span + 1); index < stop; ++index) {
      const Piece piece = locate_piece(scan, index);
      const jpeg::PieceEnd end =
          piece.last ? jpeg::PieceEnd{}
                     : jpeg::skim_flat_piece(words(), 32 * piece.first_word, state, tables, scan.pairs);
      passed(index, PieceRecord{state, end});
      state = end.state;
    }
    return state;
  }

  HR_DEVICE jpeg::PieceState walk(std::uint32_t span, jpeg::PieceState state) const {
    return walk(span, state, [](std::uint32_t, PieceRecord) {});
  }
};

/// Calls `visit(unsettled)` for each scan that has pieces in the block's span. Usually there are none.
template <class Visit>
HR_DEVICE void for_scans_in_span(const Launch<Scan>& launch, Visit visit) {
  __shared__ jpeg::TablePair tables[kMaxComponents];
  const Scan* scans = items_of(launch);
  std::uint32_t total = 0;
  for (int i = thread(); i - thread() < launch.count; i += kThreads)
    total += block_sum(i < launch.count ? scans[i].unsettled : 0U).total;
  const std::uint32_t span_pieces = greater(divide_up(total, gridDim.x), kShortestSpan);
  const std::uint32_t first = blockIdx.x * span_pieces;
  const std::uint32_t stop = first < total ? lesser(first + span_pieces, total) : 0;
  for (std::uint32_t before = 0; before < stop; before += scans++->unsettled) {
    if (scans->unsettled == 0 || before + scans->unsettled <= first) continue;
    __syncthreads();
    copy_together(tables, pointer_to<const void>(scans->tables), scans->pair_count * sizeof(jpeg::TablePair));
    __syncthreads();
    visit(Unsettled{*scans, tables, before, span_pieces});
  }
}

/// A set of decoder states.
struct StateSet {
  std::uint32_t seen[jpeg::PieceState::kCount / 32];
  std::uint16_t states[SpanMap::kCapacity];
  int count;

  HR_DEVICE void add(jpeg::PieceState state) {
    const std::uint32_t bit = 1U << state.packed % 32;
    if ((atomicOr(&seen[state.packed / 32], bit) & bit) != 0) return;
    if (const int place = atomicAdd(&count, 1); place < SpanMap::kCapacity) states[place] = state.packed;
  }
};

static_assert(sizeof(StateSet) + kMaxComponents * sizeof(jpeg::TablePair) < kSpanSharedBytes);

HR_DEVICE void find_starts(const Unsettled& unsettled, StateSet& starts) {
  const Scan& scan = unsettled.scan;
  for (int i = thread(); i < jpeg::PieceState::kCount / 32; i += kThreads) starts.seen[i] = 0;
  if (thread() == 0) starts.count = 0;
  __syncthreads();
  const Piece piece = locate_piece(scan, unsettled.first_piece(blockIdx.x));
  const std::uint32_t edge = 32 * piece.first_word;
  const std::uint32_t in_segment =
      edge - 32 * pointer_to<const Segment>(scan.segments)[piece.segment].first_word;
  if (piece.first) starts.add({});
  for (std::uint32_t back = threadIdx.x + 1; back <= lesser(in_segment, jpeg::kLongestBlock);
       back += kThreads) {
    jpeg::states_after(unsettled.words(), edge - back, edge, unsettled.tables, scan.pair_count, scan.pairs,
                       [&](jpeg::PieceState state) { starts.add(state); });
  }
  __syncthreads();
}

HR_KERNEL(kThreads, kMostSpanBlocks) hr_map_spans(const Launch<Scan> launch) {
  __shared__ StateSet starts;
  for_scans_in_span(launch, [&](const Unsettled& unsettled) {
    // Only a scan that goes on into the next span needs the map.
    if (unsettled.first_piece(blockIdx.x + 1) == unsettled.scan.piece_count) return;
    find_starts(unsettled, starts);
    SpanMap& map = unsettled.map(blockIdx.x);
    const int count = lesser(starts.count, SpanMap::kCapacity);
    if (thread() == 0) map.count = count;
    for (int i = thread(); i < count; i += kThreads) {
      const jpeg::PieceState start{starts.states[i]};
      map.ways[i] = {start, unsettled.walk(blockIdx.x, start)};
    }
  });
}

/// The state in which a span ends if it starts in `state`. A map that overflowed may lack that start, and the
/// span is then walked.
HR_DEVICE jpeg::PieceState cross(const Unsettled& unsettled, std::uint32_t span, jpeg::PieceState state) {
  __shared__ std::uint16_t end;
  const SpanMap& map = unsettled.map(span);
  bool found = false;
  for (int i = thread(); i < map.count; i += kThreads) {
    if (const SpanMap::Way way = map.ways[i]; way.start.packed == state.packed) {
      end = way.end.packed;
      found = true;
    }
  }
  state = __syncthreads_or(found) != 0 ? jpeg::PieceState{end} : unsettled.walk(span, state);
  __syncthreads();
  return state;
}

HR_KERNEL(kThreads, kMostSpanBlocks) hr_settle_spans(const Launch<Scan> launch) {
  for_scans_in_span(launch, [](const Unsettled& unsettled) {
    PieceRecord* records = pointer_to<PieceRecord>(unsettled.scan.pieces);
    const std::uint32_t first = unsettled.scan.first_unsettled();
    jpeg::PieceState state = first == 0 ? jpeg::PieceState{} : records[first - 1].end.state;
    for (std::uint32_t span = unsettled.first_span(); span < blockIdx.x; ++span)
      state = cross(unsettled, span, state);
    if (thread() == 0)
      unsettled.walk(blockIdx.x, state,
                     [&](std::uint32_t piece, PieceRecord record) { records[piece] = record; });
  });
}

}  // namespace headrace::cuda
