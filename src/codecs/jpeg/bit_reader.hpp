// Reading a scan's blocks one after another, on the host.
//
// Each look-up depends on the one before, so these tables resolve as many symbols at once as they can. They
// take a few microseconds to fill. The GPU has other tables (huffman.hpp), made for threads that must not
// branch.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// A Huffman code, as tables that the next `kBits` bits index.
struct HostCode {
  static constexpr int kBits = 10;
  /// The most bits that an entry consumes, so that three entries fit in the bits of one refill.
  static constexpr int kMostBits = 18;

  /// A code and its value. In the table, `bits` is 0 for one that is too long.
  struct alignas(4) Step {
    std::uint8_t bits;
    std::uint8_t advance;
    /// A mask as wide as the value.
    std::uint16_t ones;
  };

  /// The total bits and zigzag advance of the AC symbols whose codes fit in the index, up to a block's end.
  struct alignas(4) Stride {
    std::uint8_t bits;
    std::uint8_t advance;
    /// The advance before the last symbol, or more than a block has if there is no symbol.
    std::uint8_t lead;
  };

  /// `spec` must be valid.
  HostCode(const HuffmanSpec& spec, bool dc);

  /// The step that starts `window`, however long it is.
  Step search(std::uint64_t window) const;

  HuffmanSpec spec;
  bool dc;
  Step steps[1 << kBits];
  /// The table for indices of n bits starts at 2^n. An entry is one step plus an entry of a smaller table.
  Stride strides[2 << kBits];
};

/// Reads unstuffed data, and never checks where it ends.
class BitReader {
 public:
  /// How far past position() it may read within one block.
  static constexpr std::size_t kBlockBytes = 4 * kBlockSize + 16;

  explicit BitReader(const std::uint8_t* data) : next_(data) {}

  /// The byte after the last that it has taken bits from.
  const std::uint8_t* position() const { return next_ - held_ / 8; }

  /// The difference from the component's previous DC.
  int read_dc(const HostCode& code) {
    refill();
    return read(step(code));
  }

  /// Calls `put(zigzag index, value)` as jpeg::read_ac() does.
  template <class Put>
  void read_ac(const HostCode& code, Put put) {
    to_end_of_block([&](unsigned& index) {
      const HostCode::Step next = step(code);
      index += next.advance;
      put(index, read(next));
    });
  }

  void skip_ac(const HostCode& code) {
    to_end_of_block([&](unsigned& index) {
      const HostCode::Stride stride = code.strides[(1 << HostCode::kBits) + peek()];
      // A block whose last coefficient is set has no end code, and a stride would run on into the next.
      if (index + stride.lead < kLastIndex) [[likely]] {
        index += stride.advance;
        drop(stride.bits);
      } else {
        const HostCode::Step next = step(code);
        index += next.advance;
        read(next);
      }
    });
  }

 private:
  static constexpr unsigned kLastIndex = kBlockSize - 1;

  template <class Advance>
  void to_end_of_block(Advance advance) {
    for (unsigned index = 0;;) {
      refill();
#pragma GCC unroll 3
      for (int i = 0; i < 3; ++i) {
        advance(index);
        if (index >= kLastIndex) return;
      }
    }
  }

  // Tops the window up to at least 56 bits. Those below are already the right ones, or zero.
  void refill() {
    std::uint64_t bytes = 0;
    memcpy(&bytes, next_, sizeof bytes);
    window_ |= __builtin_bswap64(bytes) >> held_;
    next_ += (63 - held_) / 8;
    held_ |= 56;
  }

  std::size_t peek() const { return window_ >> (64 - HostCode::kBits); }

  void drop(unsigned bits) {
    window_ <<= bits;
    held_ -= bits;
  }

  // Leaves the bits of the step in the window, and those of two entries after it.
  HostCode::Step step(const HostCode& code) {
    HostCode::Step found = code.steps[peek()];
    if (found.bits == 0) [[unlikely]] {
      refill();
      found = code.search(window_);
      const unsigned excess = greater(found.bits - HostCode::kMostBits, 0);  // These are not the value's.
      drop(excess);
      found.bits -= excess;
      refill();
    }
    return found;
  }

  int read(HostCode::Step step) {
    const auto value = static_cast<int>(window_ >> (64 - step.bits)) & step.ones;
    drop(step.bits);
    return 2 * value > step.ones ? value : value - step.ones;
  }

  const std::uint8_t* next_;
  std::uint64_t window_ = 0;
  unsigned held_ = 0;
};

}  // namespace headrace::jpeg
