// Inflating a stream with one thread block. The stream's blocks follow each other, and all threads work on
// each: they build its tables, decode a piece each (see codecs/png/pieces.hpp), and copy its matches
// (tile.cuh).
#include "backend/cuda/decode/png/pieces.cuh"
#include "backend/cuda/decode/png/tables.cuh"
#include "backend/cuda/decode/png/tile.cuh"
#include "codecs/png/filters.hpp"

namespace headrace::cuda {

/// All threads call each method together, and get the same answer. False gives the stream up.
class Inflation {
 public:
  HR_DEVICE Inflation(const InflateItem& item, InflateShared& shared)
      : item_(item),
        shared_(shared),
        tile_(reinterpret_cast<png::Cell*>(shared.window() + item.buffers.window_bytes() / 4), item),
        stream_bits_(8 * item.stream_bytes),
        total_(item.row_bytes * item.row_count) {
    if (thread() == 0) shared.first_stop = 0;
  }

  HR_DEVICE bool run() {
    do {
      if (!start_block()) return false;
      if (!(shared_.block.type == png::BlockHeader::kStored ? copy_stored() : decode_block())) return false;
    } while (!shared_.block.is_last);
    load_window();
    png::WordBits bits(shared_.window(), position_ - window_start_);
    const std::uint32_t checksum = png::read_checksum(bits);
    return made_ == total_ && window_start_ + bits.position() <= stream_bits_ &&
           tile_.finish(total_, checksum) && has_known_filters();
  }

 private:
  /// A piece is longer than any token.
  static constexpr std::uint32_t kShortestPiece = 48;

  /// A turn is a few microseconds. A stream of tiny blocks, or one whose readers never fall in step, could
  /// take many times what the host needs.
  HR_DEVICE bool take_turns(std::uint32_t count) {
    constexpr std::uint32_t kLeastTurns = 1024;
    constexpr std::uint32_t kBytesForTurn = 512;
    turns_ += count;
    return turns_ <= kLeastTurns + total_ / kBytesForTurn && position_ < stream_bits_;
  }

  HR_DEVICE void load_window() {
    constexpr std::uint32_t kVectorBits = 8 * sizeof(uint4);
    const uint4* stream = pointer_to<const uint4>(item_.stream);
    const std::uint32_t first = position_ / kVectorBits;
    window_start_ = first * kVectorBits;
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < item_.buffers.window_bytes() / sizeof(uint4);
         i += kInflateThreads)
      reinterpret_cast<uint4*>(shared_.window())[i] =
          (first + i) * kVectorBits < stream_bits_ ? stream[first + i] : uint4{};
    __syncthreads();
  }

  HR_DEVICE bool start_block() {
    constexpr std::uint32_t kTurnsForTables = 4;
    load_window();
    if (thread() == 0) {
      png::WordBits bits(shared_.window(), position_ - window_start_);
      const bool is_stream = position_ > 0 || png::read_stream_header(bits);
      shared_.block.read_start(bits);
      if (!is_stream) shared_.block.type = png::BlockHeader::kInvalid;
      shared_.position = bits.position();
    }
    __syncthreads();
    const bool is_stored = shared_.block.type == png::BlockHeader::kStored;
    if (shared_.block.type == png::BlockHeader::kInvalid || (!is_stored && !build_tables(shared_)))
      return false;
    position_ = window_start_ + shared_.position;
    return take_turns(is_stored ? 1 : kTurnsForTables);
  }

  HR_DEVICE bool copy_stored() {
    const std::uint32_t count = shared_.block.stored_bytes;
    if (count > total_ - made_ || position_ + 8 * count > stream_bits_) return false;
    const std::uint8_t* bytes = pointer_to<const std::uint8_t>(item_.stream + position_ / 8);
    tile_.add(made_, count, [&](png::Cell* cells, std::uint32_t first, std::uint32_t end) {
      for (std::uint32_t i = greater(first, made_) + threadIdx.x; i < end; i += kInflateThreads)
        cells[i - first] = static_cast<png::Cell>(png::kLiteralCell | bytes[i - made_]);
    });
    made_ += count;
    position_ += 8 * count;
    return true;
  }

  HR_DEVICE bool decode_block() {
    const png::TokenReader reader(shared_.window(), shared_.tables, shared_.literal_code,
                                  shared_.distance_code);
    const std::uint32_t block_start = position_;
    // Nothing says where a block ends, but most are about as long as the one before.
    const std::uint32_t expected = block_bits_ + block_bits_ / 8;
    for (;;) {
      const std::uint32_t done = position_ - block_start;
      const std::uint32_t wanted = done < expected ? expected - done : done / 2;
      const std::uint32_t stop = decode_window(reader, lesser(wanted, stream_bits_ - position_));
      if (stop == png::Symbol::kEnd) break;
      if (stop != 0 || !take_turns(1)) return false;
      load_window();
    }
    block_bits_ = position_ - block_start;
    return true;
  }

  /// Decodes about `wanted` bits, or up to what stops the block, and returns that as Piece::stop.
  HR_DEVICE std::uint32_t decode_window(const png::TokenReader& reader, std::uint32_t wanted) {
    const std::uint32_t start = position_ - window_start_;
    const std::uint32_t piece_bits =
        clamped<std::uint32_t>(divide_up<std::uint32_t>(wanted, kInflateThreads), kShortestPiece,
                               (32 * item_.buffers.window_words - start) / kInflateThreads);
    const SettledPiece piece =
        settle_pieces(shared_, reader, {start, piece_bits, stream_bits_ - window_start_}, turns_);
    const BlockSum<std::uint32_t> sum = block_sum<kInflateThreads>(piece.own.bytes);
    if (piece.last_stop == png::Symbol::kInvalid || sum.total > total_ - made_) return png::Symbol::kInvalid;
    png::CellWriter writer(reader.bits_at(piece.own.start), made_ + sum.before, piece.own.bytes);
    tile_.add(made_, sum.total, [&](png::Cell* cells, std::uint32_t first, std::uint32_t end) {
      writer.write(reader, cells, first, end);
    });
    made_ += sum.total;
    position_ = window_start_ + piece.last_end;
    return piece.last_stop;
  }

  HR_DEVICE bool has_known_filters() const {
    const std::uint8_t* rows = pointer_to<const std::uint8_t>(item_.rows);
    bool is_known = true;
    for (std::uint32_t y = threadIdx.x; y < item_.row_count; y += kInflateThreads)
      is_known &= rows[y * item_.row_bytes] <= png::kPaeth;
    return __syncthreads_and(is_known);
  }

  const InflateItem& item_;
  InflateShared& shared_;
  OutputTile tile_;
  /// Positions count the stream's bits.
  std::uint32_t stream_bits_;
  std::uint32_t position_ = 0;
  std::uint32_t window_start_ = 0;
  std::uint32_t block_bits_ = stream_bits_;
  /// The bytes of the output.
  std::uint32_t total_;
  std::uint32_t made_ = 0;
  std::uint32_t turns_ = 0;
};

HR_KERNEL(kInflateThreads) hr_inflate(const Launch<InflateItem> launch) {
  const InflateItem& item = own_item(launch);
  const bool is_regular = Inflation(item, *reinterpret_cast<InflateShared*>(dynamic_shared())).run();
  if (!is_regular && thread() == 0) *pointer_to<std::uint32_t>(item.status) = 1;
}

}  // namespace headrace::cuda
