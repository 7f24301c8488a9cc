// The host's inflater takes exactly the streams that zlib takes, and gives the same bytes. So does the GPU's
// logic, with one piece after another. Buffers have their exact sizes.
#include <zlib.h>

#include <algorithm>
#include <optional>

#include "codecs/png/inflater.hpp"
#include "codecs/png/pieces.hpp"
#include "core/errors.hpp"
#include "target.hpp"

namespace headrace::fuzz {
namespace {

using namespace png;
using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t kMostBytes = 300'000;

struct Inflated {
  Bytes bytes;
  /// False if they are only those before a flaw.
  bool is_whole;
  std::size_t consumed;
};

Inflated with_zlib(File blocks) {
  Bytes bytes(kMostBytes);
  z_stream state{};
  inflateInit2(&state, -MAX_WBITS);
  state.next_in = const_cast<Bytef*>(blocks.data());
  state.avail_in = blocks.size();
  state.next_out = bytes.data();
  state.avail_out = bytes.size();
  const bool is_whole = inflate(&state, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&state);
  bytes.resize(state.total_out);
  return {bytes, is_whole, state.total_in};
}

std::optional<Bytes> on_host(File blocks, const Inflated& expected) try {
  Bytes stream{0x78, 0x9C};
  // Empty stored blocks move the input to where the inflater reads its next portion.
  for (std::size_t i = blocks.size() % 2 * (32768 - blocks.size() * 5 / 8) / 5;
       i > 0 && blocks.size() < 32768; --i)
    stream.insert(stream.end(), {0, 0, 0, 0xFF, 0xFF});
  stream.insert(stream.end(), blocks.begin(), blocks.end());
  const uLong checksum = adler32(1, expected.bytes.data(), expected.bytes.size());
  for (int shift = 24; shift >= 0; shift -= 8) stream.push_back(static_cast<std::uint8_t>(checksum >> shift));
  const auto read = [rest = File(stream)](std::span<std::uint8_t> to) mutable {
    const std::size_t count = std::min(to.size(), rest.size());
    std::copy_n(rest.begin(), count, to.begin());
    rest = rest.subspan(count);
    return count;
  };
  const std::size_t row = 1 + stream.size() * 7 % 999;
  Inflater inflater(read, expected.bytes.size(), row);
  Bytes bytes;
  while (const std::size_t count = std::min(row, expected.bytes.size() - bytes.size())) {
    const std::uint8_t* taken = inflater.take(count);
    bytes.insert(bytes.end(), taken, taken + count);
  }
  inflater.finish();
  return bytes;
} catch (const BadFile&) {
  return std::nullopt;
}

class InPieces {
 public:
  explicit InPieces(File blocks) : blocks_(blocks), words_(blocks.size() / 4 + kHeaderWords) {
    std::ranges::copy(blocks, reinterpret_cast<std::uint8_t*>(words_.data()));
  }

  std::optional<Bytes> run() {
    do {
      WordBits bits(words_.data(), position_);
      block_.read_start(bits);
      const bool is_stored = block_.type == BlockHeader::kStored;
      if (block_.type == BlockHeader::kInvalid || (!is_stored && !build_tables(bits))) return std::nullopt;
      position_ = bits.position();
      if (!is_inside() || !(is_stored ? copy_stored() : decode_block())) return std::nullopt;
    } while (!block_.is_last);
    return bytes_;
  }

 private:
  static constexpr std::size_t kHeaderWords = 100;

  bool is_inside() const { return position_ <= 8 * blocks_.size() && bytes_.size() <= kMostBytes; }

  bool build_tables(WordBits& bits) {
    if (block_.type == BlockHeader::kFixed) {
      for (int i = 0; i < kLiteralSymbols + kDistanceSymbols; ++i) block_.lengths[i] = fixed_code_length(i);
    } else {
      Symbol table[1 << kLongestLengthCode];
      if (!literals_.build(Alphabet::Lengths, block_.length_lengths, kLengthSymbols)) return false;
      for (std::uint32_t i = 0; i < std::size(table); ++i)
        table[i] = literals_.find(Alphabet::Lengths, code_point(i));
      std::ranges::fill(block_.lengths, LengthRun::kRepeat);
      const auto next_run = [&] {
        const LengthRun run = LengthRun::at(bits.peek(), table);
        bits.skip(run.bits);
        return run;
      };
      if (!block_.start_runs(next_run)) return false;
      for (std::uint8_t latest = 0; std::uint8_t & length : block_.lengths)
        latest = length = length == LengthRun::kRepeat ? latest : length;
      if (block_.lengths[kEndOfBlock] == 0) return false;
    }
    if (!literals_.build(Alphabet::Literals, block_.lengths, block_.literal_count) ||
        !distances_.build(Alphabet::Distances, block_.lengths + block_.literal_count, block_.distance_count))
      return false;
    tables_.literals.fill(literals_, 0, 1);
    tables_.distances.fill(distances_, 0, 1);
    return true;
  }

  bool copy_stored() {
    const File rest = blocks_.subspan(position_ / 8);
    position_ += 8 * block_.stored_bytes;
    if (is_inside()) bytes_.insert(bytes_.end(), rest.begin(), rest.begin() + block_.stored_bytes);
    return is_inside();
  }

  bool decode_block() {
    const TokenReader reader(words_.data(), tables_, literals_, distances_);
    for (;;) {
      const Piece piece = reader.measure(position_, position_ + 100);
      position_ = piece.end;
      if (piece.stop == Symbol::kInvalid || !is_inside() || !add(reader, piece)) return false;
      if (piece.stop == Symbol::kEnd) return is_inside();
    }
  }

  bool add(const TokenReader& reader, const Piece& piece) {
    const auto first = static_cast<std::uint32_t>(bytes_.size());
    std::vector<Cell> cells(piece.bytes);
    CellWriter writer(reader.bits_at(piece.start), first, piece.bytes);
    writer.write(reader, cells.data(), first, first + piece.bytes / 3);
    writer.write(reader, cells.data(), first, first + piece.bytes);
    for (Cell latest = 0; const Cell cell : cells) {
      require(cell != 0 || bytes_.size() % kCellsInRow != 0, "a row of cells needs no other");
      latest = cell != 0 ? cell : latest;
      if (latest < kLiteralCell && latest > bytes_.size()) return false;
      bytes_.push_back(latest >= kLiteralCell ? latest % 256 : bytes_[bytes_.size() - latest]);
    }
    return true;
  }

  File blocks_;
  std::vector<std::uint32_t> words_;
  std::uint32_t position_ = 0;
  BlockHeader block_{};
  Code literals_{};
  Code distances_{};
  FlatTables tables_;
  Bytes bytes_;
};

}  // namespace

// The input is bare blocks, and gets the checksum that lets it through.
void try_file(File blocks) {
  const Inflated expected = with_zlib(blocks);
  if (expected.bytes.size() == kMostBytes) return;
  const std::optional<Bytes> wanted = expected.is_whole ? std::optional(expected.bytes) : std::nullopt;
  require(on_host(expected.is_whole ? blocks.first(expected.consumed) : blocks, expected) == wanted,
          "the host's inflater agrees with zlib");
  require(InPieces(blocks).run() == wanted, "the GPU's logic agrees with zlib");
}

}  // namespace headrace::fuzz
