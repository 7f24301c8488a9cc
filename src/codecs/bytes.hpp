// Reading the bytes of files and of decoded rows.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace headrace {

inline std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// An unsigned number of `size` bytes. Bytes past the end read as zero.
inline std::size_t number_at(std::string_view bytes, std::size_t offset, std::size_t size,
                             bool big_endian = true) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t at = offset + (big_endian ? i : size - 1 - i);
    value = value << 8 | (at < bytes.size() ? static_cast<std::uint8_t>(bytes[at]) : 0U);
  }
  return value;
}

template <int Channels>
void pack_channels(const std::uint8_t* in, int count, std::uint32_t* out) {
  for (int x = 0; x < count; ++x) {
    std::uint32_t word = 0;
    for (int c = 0; c < Channels; ++c) word |= std::uint32_t{in[x * Channels + c]} << (8 * c);
    out[x] = word;
  }
}

/// Packs each of `count` interleaved pixels into a 32-bit word, with the first channel in the low byte.
inline void pack_row(int channels, const std::uint8_t* in, int count, std::uint32_t* out) {
  constexpr std::array kPackers = {pack_channels<1>, pack_channels<2>, pack_channels<3>, pack_channels<4>};
  kPackers.at(channels - 1)(in, count, out);
}

}  // namespace headrace
