// The Huffman table that suits an image best, by the standard's Annex K.2 and with libjpeg's choice in ties.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// It has no constructor, so that it can live in a GPU's shared memory.
class CodeOptimiser {
 public:
  /// libjpeg goes wrong where a table's symbols occur more often than this in all.
  static constexpr std::int64_t kMostSymbols = 1'000'000'000;

  /// `counts` says how often each symbol occurs. At least one does.
  HR_SHARED void build(const std::uint32_t* counts, int symbols, HuffmanSpec& spec) {
    used_ = 0;
    for (int symbol = 0; symbol < symbols; ++symbol) {
      if (counts[symbol] != 0) add(symbol, counts[symbol]);
    }
    // One more takes the code of all ones, which JPEG forbids.
    add(0, 1);
    find_lengths();
    for (int& count : with_length_) count = 0;
    for (int i = 0; i < used_; ++i) ++with_length_[lengths_[i]];
    list_symbols(spec);
    limit_lengths();
    for (int length = 1; length <= kLongestCode; ++length)
      spec.counts[length - 1] = static_cast<std::uint8_t>(with_length_[length]);
  }

 private:
  static constexpr int kMostUsed = 257;
  /// The weights on the way to a leaf grow as Fibonacci's numbers do, so none lies this deep.
  static constexpr int kDepths = 48;
  static constexpr std::uint32_t kJoined = 0xFFFFFFFF;

  HR_SHARED void add(int symbol, std::uint32_t weight) {
    symbols_[used_] = static_cast<std::uint8_t>(symbol);
    weights_[used_++] = weight;
  }

  // Joins the two lightest trees until one is left, and then undoes the joins to find each leaf's depth.
  HR_SHARED void find_lengths() {
    for (int join = 0; join < used_ - 1; ++join) {
      // A key orders by weight, and among equals puts the later symbol first.
      std::uint64_t least = ~std::uint64_t{0};
      std::uint64_t second = least;
      for (int i = 0; i < used_; ++i) {
        const std::uint64_t key = std::uint64_t{weights_[i]} << 32 | ~static_cast<std::uint32_t>(i);
        second = lesser(second, greater(least, key));
        least = lesser(least, key);
      }
      const auto kept = kept_[join] = static_cast<std::uint16_t>(~least);
      const auto taken = taken_[join] = static_cast<std::uint16_t>(~second);
      weights_[kept] += weights_[taken];
      weights_[taken] = kJoined;
    }
    lengths_[kept_[used_ - 2]] = 0;
    for (int join = used_ - 2; join >= 0; --join) lengths_[taken_[join]] = ++lengths_[kept_[join]];
  }

  // By length, and then by value.
  HR_SHARED void list_symbols(HuffmanSpec& spec) {
    for (int length = 0, place = 0; length < kDepths; place += with_length_[length++])
      places_[length] = place;
    for (int i = 0; i < used_ - 1; ++i) spec.symbols[places_[lengths_[i]]++] = symbols_[i];
  }

  // Of two codes that are too long, one moves up to their parent, and one pairs with a shorter code.
  HR_SHARED void limit_lengths() {
    int length = kDepths - 1;
    while (length > kLongestCode || with_length_[length] == 0) {
      if (with_length_[length] == 0) {
        --length;
        continue;
      }
      int shorter = length - 2;
      while (with_length_[shorter] == 0) --shorter;
      with_length_[length] -= 2;
      with_length_[length - 1] += 1;
      with_length_[shorter + 1] += 2;
      with_length_[shorter] -= 1;
    }
    --with_length_[length];  // The code of all ones.
  }

  int used_;
  std::uint32_t weights_[kMostUsed];
  std::uint16_t kept_[kMostUsed];
  std::uint16_t taken_[kMostUsed];
  std::uint8_t symbols_[kMostUsed];
  std::uint8_t lengths_[kMostUsed];
  int with_length_[kDepths];
  int places_[kDepths];
};

}  // namespace headrace::jpeg
