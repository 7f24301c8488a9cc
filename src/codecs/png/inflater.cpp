#include "codecs/png/inflater.hpp"

#include <libdeflate.h>

#include <algorithm>

#include "core/errors.hpp"

namespace headrace::png {
namespace {

// About this much is read and inflated at a time, which stays in the cache.
constexpr std::size_t kInputBytes = 32 << 10;
constexpr std::size_t kBurstBytes = 64 << 10;
// More than a block's header takes of the input, and than a match adds to the output.
constexpr std::size_t kMargin = 512;

void require(bool holds, const char* flaw = "its compressed data is damaged") {
  if (!holds) throw BadFile(flaw);
}

constexpr const char* kTooLittle = "its compressed data is truncated";

// May write up to 15 bytes past the match.
void copy_match(std::uint8_t* to, std::size_t distance, std::size_t length) {
  constexpr std::size_t kChunk = 16;
  // A short pattern is repeated until it is long enough to be copied in whole chunks.
  std::size_t done = 0;
  for (; done < length; done += std::min(distance, kChunk), distance *= distance < kChunk ? 2 : 1) {
    std::array<std::uint8_t, kChunk> chunk;
    std::memcpy(chunk.data(), to + done - distance, kChunk);
    std::memcpy(to + done, chunk.data(), kChunk);
  }
}

}  // namespace

template <Alphabet Letters, int IndexBits>
void Inflater::Table<Letters, IndexBits>::build(const std::uint8_t* lengths, int count) {
  require(code.build(Letters, lengths, count));
  // The table for codes of one more bit is the last one twice, and those codes.
  entries[0] = Symbol::of(Symbol::kInvalid, 1);
  for (int length = 1; length <= IndexBits; ++length) {
    std::copy_n(entries.begin(), 1 << (length - 1), entries.begin() + (1 << (length - 1)));
    for (std::uint32_t i = 0; i < code.counts[length]; ++i) {
      const std::uint32_t point = code.ends[length - 1] + (i << (kLongestCode - length));
      entries[code_point(point)] = symbol_of(Letters, code.sorted[code.firsts[length] + i], length);
    }
  }
}

template <Alphabet Letters, int IndexBits>
Symbol Inflater::Table<Letters, IndexBits>::find_long(std::uint64_t window) const {
  const Symbol symbol = code.find(Letters, code_point(static_cast<std::uint32_t>(window)));
  require(!symbol.is(Symbol::kInvalid));
  return symbol;
}

Inflater::Inflater(Read read, std::size_t total, std::size_t longest)
    : read_(std::move(read)),
      input_(std::make_unique_for_overwrite<std::uint8_t[]>(kInputBytes + kMargin)),
      bits_(input_.get()),
      missing_(total),
      capacity_(std::min(total + 1, kLongestDistance + longest + kBurstBytes)),
      buffer_(std::make_unique_for_overwrite<std::uint8_t[]>(capacity_ + kMargin)),
      next_(buffer_.get()),
      end_(next_) {
  read_more();
  require(read_stream_header(bits_));
}

const std::uint8_t* Inflater::take(std::size_t count) {
  if (next_ + count > end_) refill();
  require(next_ + count <= end_, kTooLittle);
  return std::exchange(next_, next_ + count);
}

void Inflater::finish() {
  refill();
  read_more();
  require(read_checksum(bits_) == checksum_ && bits_.position() <= 8 * input_bytes_);
}

// Makes sure that kMargin bytes of input lie ahead. Past the stream's end they are zeros.
void Inflater::read_more() {
  const std::size_t kept = input_bytes_ - bits_.position() / 8;
  if (has_read_all_ || kept >= kMargin) return;
  std::memmove(input_.get(), bits_.next_byte(), kept);
  bits_ = Bits(input_.get(), bits_.position() % 8);
  input_bytes_ = kept + read_({input_.get() + kept, kInputBytes - kept});
  has_read_all_ = input_bytes_ < kInputBytes;
  std::fill_n(input_.get() + input_bytes_, kMargin, 0);
}

void Inflater::refill() {
  if (block_.is_last && !in_block_) return;
  const std::size_t history = std::min<std::size_t>(end_ - buffer_.get(), kLongestDistance);
  const std::size_t dropped = std::min(next_, end_ - history) - buffer_.get();
  std::memmove(buffer_.get(), buffer_.get() + dropped, end_ - buffer_.get() - dropped);
  next_ -= dropped;
  const std::uint8_t* first = end_ -= dropped;

  const std::uint8_t* limit =
      buffer_.get() + std::min<std::size_t>(capacity_, end_ - buffer_.get() + missing_ + 1);
  while (end_ < limit && (in_block_ || !block_.is_last)) {
    read_more();
    if (!in_block_) start_block();
    block_.type == BlockHeader::kStored ? copy_stored(limit) : decode_symbols(limit);
    require(bits_.position() <= 8 * input_bytes_, kTooLittle);
  }
  const std::size_t added = end_ - first;
  require(added <= missing_, "it has more data than pixels");
  missing_ -= added;
  checksum_ = libdeflate_adler32(checksum_, first, added);
}

void Inflater::start_block() {
  const bool was_fixed = block_.type == BlockHeader::kFixed;
  block_.read_start(bits_);
  require(block_.type != BlockHeader::kInvalid);
  in_block_ = true;
  if (block_.type == BlockHeader::kStored || (block_.type == BlockHeader::kFixed && was_fixed)) return;
  if (block_.type == BlockHeader::kFixed) {
    for (int i = 0; i < kLiteralSymbols + kDistanceSymbols; ++i) block_.lengths[i] = fixed_code_length(i);
  } else {
    Table<Alphabet::Lengths, kLongestLengthCode> lengths;
    lengths.build(block_.length_lengths, kLengthSymbols);
    std::ranges::fill(block_.lengths, LengthRun::kRepeat);
    const auto next_run = [&] {
      const LengthRun run = LengthRun::at(static_cast<std::uint32_t>(bits_.peek()), lengths.entries.data());
      bits_.skip(run.bits);
      return run;
    };
    require(block_.start_runs(next_run));
    for (int i = 1; i < block_.literal_count + block_.distance_count; ++i) {
      if (block_.lengths[i] == LengthRun::kRepeat) block_.lengths[i] = block_.lengths[i - 1];
    }
  }
  require(block_.lengths[kEndOfBlock] != 0);
  literals_.build(block_.lengths, block_.literal_count);
  distances_.build(block_.lengths + block_.literal_count, block_.distance_count);
}

void Inflater::copy_stored(const std::uint8_t* limit) {
  const std::size_t first = bits_.position() / 8;
  require(!has_read_all_ || first + block_.stored_bytes <= input_bytes_, kTooLittle);
  const auto count = std::min<std::size_t>(
      {block_.stored_bytes, input_bytes_ - first, static_cast<std::size_t>(limit - end_)});
  end_ = std::copy_n(bits_.next_byte(), count, end_);
  bits_.skip(8 * count);
  block_.stored_bytes -= count;
  in_block_ = block_.stored_bytes > 0;
}

// It may pass `limit` by one match. The state is in locals, since a store of a byte could change any member.
void Inflater::decode_symbols(const std::uint8_t* limit) {
  constexpr int kLiteralsInWindow = 4;
  const std::uint8_t* start = buffer_.get();
  const std::size_t last_bit = 8 * (has_read_all_ ? input_bytes_ : input_bytes_ - sizeof(std::uint64_t));
  std::uint8_t* out = end_;
  Bits bits = bits_;
  // Each symbol is looked up with bits that are left over, so it need not wait for the next window.
  Symbol symbol = literals_[bits.peek()];
  while (out < limit && bits.position() <= last_bit) {
    std::uint64_t window = bits.peek();
    if (symbol.is_literal()) {
#pragma GCC unroll 4
      for (int i = 0; i < kLiteralsInWindow; ++i) {
        *out++ = static_cast<std::uint8_t>(symbol.base());
        bits.skip(symbol.bits());
        symbol = literals_[window >>= symbol.word % 64];
        if (!symbol.is_literal()) break;
      }
      continue;
    }
    if (symbol.is(Symbol::kInvalid)) symbol = literals_.find_long(window);
    bits.skip(symbol.bits());
    if (symbol.is(Symbol::kMatch)) {
      const std::uint32_t length = symbol.value(static_cast<std::uint32_t>(window));
      symbol = distances_[window >>= symbol.bits()];
      if (symbol.is(Symbol::kInvalid)) symbol = distances_.find_long(window);
      bits.skip(symbol.bits());
      const std::uint32_t distance = symbol.value(static_cast<std::uint32_t>(window));
      require(distance <= out - start);
      symbol = literals_[bits.peek()];
      copy_match(std::exchange(out, out + length), distance, length);
    } else if (symbol.is_literal()) {
      *out++ = static_cast<std::uint8_t>(symbol.base());
      symbol = literals_[window >> symbol.bits()];
    } else {
      in_block_ = false;
      break;
    }
  }
  end_ = out;
  bits_ = bits;
}

}  // namespace headrace::png
