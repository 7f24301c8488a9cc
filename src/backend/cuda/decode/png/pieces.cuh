// Finding the true starts of a window's pieces, with a thread of hr_inflate for each.
#pragma once

#include "backend/cuda/decode/png/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

/// The part of the window that is decoded now. Positions count the window's bits.
struct Stretch {
  /// The start of a true token.
  std::uint32_t start;
  std::uint32_t piece_bits;
  /// No piece starts at or after this.
  std::uint32_t stream_end;

  HR_DEVICE std::uint32_t first_bit(int piece) const { return start + piece * piece_bits; }
};

/// Where codes are all about as long, or the data repeats, readers may never fall in step. So each thread
/// maps its piece's first bits to where a reader from there enters the next piece, in four bits each. One
/// thread then follows the maps, and sets the true `piece_ends`. It returns how many turns that is worth.
HR_DEVICE std::uint32_t map_pieces(InflateShared& shared, const png::TokenReader& reader, Stretch stretch) {
  constexpr std::uint32_t kMappedBits = 10;
  constexpr std::uint32_t kUnknown = 15;
  const std::uint32_t own = stretch.first_bit(thread());
  const std::uint32_t limit = own + stretch.piece_bits;
  std::uint64_t map = ~std::uint64_t{0};
  for (std::uint32_t bit = kMappedBits; bit-- > 0 && own < stretch.stream_end;) {
    const png::Piece piece = reader.measure(own + bit, limit);
    map = map << 4 | (piece.stop != 0 ? kUnknown : lesser(piece.end - limit, kUnknown));
  }
  shared.piece_maps[thread()] = map;
  __syncthreads();
  if (thread() == 0) {
    shared.position = 3 * kMappedBits;
    png::Piece piece{0, stretch.start, 0, 0};
    for (int i = 0; i < kInflateThreads && piece.stop == 0 && piece.end < stretch.stream_end; ++i) {
      const std::uint32_t exit =
          shared.piece_maps[i] >> 4 * lesser(piece.end - stretch.first_bit(i), kUnknown) & kUnknown;
      if (exit != kUnknown) {
        piece.end = stretch.first_bit(i + 1) + exit;
      } else {
        piece = reader.measure(piece.end, stretch.first_bit(i + 1));
        ++shared.position;
      }
      shared.piece_ends[i] = piece.end << 8 | piece.stop;
    }
  }
  __syncthreads();
  return shared.position;
}

struct SettledPiece {
  /// Without bytes if it lies past the last.
  png::Piece own;
  /// Of the piece that stops the block, or else of the stretch's last.
  std::uint32_t last_end;
  std::uint32_t last_stop;
};

/// Adds the turns that it takes to `turns`.
HR_DEVICE SettledPiece settle_pieces(InflateShared& shared, const png::TokenReader& reader, Stretch stretch,
                                     std::uint32_t& turns) {
  // A guess starts this far before its piece. A few in a hundred of a photo's are then wrong.
  constexpr std::uint32_t kRunUp = 128;
  // When the maps are the quicker way: early while many pieces are wrong, and else late.
  constexpr int kEarlyTurn = 5;
  constexpr int kManyPieces = 128;
  constexpr int kLateTurn = 24;
  const std::uint32_t own = stretch.first_bit(thread());
  const bool has_piece = own < stretch.stream_end;
  png::Piece piece{own, own, 0, png::Symbol::kInvalid};
  std::uint32_t start =
      has_piece ? reader.guess_start(greater(own, stretch.start + kRunUp) - kRunUp, own) : own;
  const auto true_start = [&] {
    const std::uint32_t before = thread() > 0 ? shared.piece_ends[thread() - 1] : stretch.start << 8;
    return has_piece && before % 256 == 0 ? before >> 8 : piece.start;
  };
  for (int turn = 0;; ++turn) {
    if (has_piece && (turn == 0 || start != piece.start))
      piece = reader.measure(start, own + stretch.piece_bits);
    shared.piece_ends[thread()] = piece.end << 8 | piece.stop;
    ++turns;
    if (piece.stop != 0 || thread() == kInflateThreads - 1)
      atomicMax(&shared.first_stop, turns * kInflateThreads + kInflateThreads - 1 - threadIdx.x);
    __syncthreads();
    const int last = kInflateThreads - 1 - static_cast<int>(shared.first_stop % kInflateThreads);
    const std::uint32_t ending = shared.piece_ends[last];
    start = true_start();
    const int wrong = __syncthreads_count(start != piece.start && thread() <= last);
    if (wrong == 0) {
      if (thread() > last) piece.bytes = 0;
      return {piece, ending >> 8, ending % 256};
    }
    if (turn == kLateTurn || (turn == kEarlyTurn && wrong >= kManyPieces)) {
      turns += map_pieces(shared, reader, stretch);
      start = true_start();
      __syncthreads();
    }
  }
}

}  // namespace headrace::cuda
