// Neighbouring pixels of interleaved bytes, read and written a word or two at a time.
#pragma once

#include "ops/direct/plane.hpp"

namespace headrace::direct {

/// What rows must be aligned to.
constexpr int kRowAlignment = 8;

template <int Count>
struct alignas(Count % kRowAlignment == 0 ? kRowAlignment : 4) Bytes {
  std::uint32_t words[Count / 4];

  HR_SHARED int operator[](int i) const { return byte_of(words[i / 4], i % 4); }

  /// Of `value_at(i)`, clamped.
  template <class ValueAt>
  HR_SHARED static Bytes of(ValueAt value_at) {
    Bytes bytes;
    HR_UNROLL
    for (int i = 0; i < Count; i += 4)
      bytes.words[i / 4] = pack_clamped(value_at(i), value_at(i + 1), value_at(i + 2), value_at(i + 3));
    return bytes;
  }

  /// Pixel `i` of those with so many channels, as a word whose other bytes are 0.
  template <int Channels>
  HR_SHARED std::uint32_t pixel(int i) const {
    const int first = i * Channels;
    std::uint32_t word = words[first / 4] >> (first % 4 * 8);
    if (first % 4 + Channels > 4) word |= words[first / 4 + 1] << (32 - first % 4 * 8);
    return word & (UINT32_MAX >> (32 - 8 * Channels));
  }
};

}  // namespace headrace::direct
