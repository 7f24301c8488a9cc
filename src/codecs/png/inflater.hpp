// Inflating a zlib stream on the host, a row at a time.
//
// libdeflate's own inflater is not used. It needs memory for the whole image, and it takes streams that
// Pillow refuses, such as those with the length symbol 286.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>

#include "codecs/png/deflate.hpp"

namespace headrace::png {

/// Every method throws BadFile for a stream that zlib would refuse, or that has another size.
class Inflater {
 public:
  /// Fills its argument with the stream's next bytes, unless that ends first, and says how many it got.
  using Read = std::function<std::size_t(std::span<std::uint8_t>)>;

  /// The stream must inflate to `total` bytes, of which take() is asked for at most `longest` at a time.
  Inflater(Read read, std::size_t total, std::size_t longest);

  /// The next bytes, which last until the next call. A vector may be loaded from any of them.
  const std::uint8_t* take(std::size_t count);
  /// After all has been taken, checks that the stream ends there, with the right checksum.
  void finish();

 private:
  class Bits {
   public:
    explicit Bits(const std::uint8_t* data, std::size_t position = 0) : data_(data), position_(position) {}

    /// At least 57 bits.
    std::uint64_t peek() const {
      std::uint64_t word = 0;
      std::memcpy(&word, next_byte(), sizeof word);
      return word >> position_ % 8;
    }
    void skip(std::size_t count) { position_ += count; }
    std::size_t position() const { return position_; }
    const std::uint8_t* next_byte() const { return data_ + position_ / 8; }

   private:
    const std::uint8_t* data_;
    std::size_t position_;
  };

  /// Indexed by the next bits. A longer code is invalid here, and must be looked for in `code`.
  template <Alphabet Letters, int IndexBits>
  struct Table {
    Code code;
    std::array<Symbol, 1 << IndexBits> entries;

    void build(const std::uint8_t* lengths, int count);
    Symbol operator[](std::uint64_t window) const { return entries[window % entries.size()]; }
    Symbol find_long(std::uint64_t window) const;
  };

  void read_more();
  void refill();
  void start_block();
  void copy_stored(const std::uint8_t* limit);
  void decode_symbols(const std::uint8_t* limit);

  Read read_;
  std::unique_ptr<std::uint8_t[]> input_;
  std::size_t input_bytes_ = 0;
  bool has_read_all_ = false;
  Bits bits_;
  /// What is still to be inflated.
  std::size_t missing_;
  std::uint32_t checksum_ = 1;

  BlockHeader block_{};
  bool in_block_ = false;
  Table<Alphabet::Literals, 11> literals_;
  Table<Alphabet::Distances, 8> distances_;

  /// Holds what matches may copy and what has not been taken, up to `end_`.
  std::size_t capacity_;
  std::unique_ptr<std::uint8_t[]> buffer_;
  std::uint8_t* next_;
  std::uint8_t* end_;
};

}  // namespace headrace::png
