// What a decoder takes from a simple file's header: its tables, and the samples that a region needs.
#pragma once

#include <array>
#include <span>

#include "codecs/jpeg/colour.hpp"
#include "codecs/jpeg/header.hpp"
#include "codecs/jpeg/idct.hpp"

namespace headrace::jpeg {

/// natural_position() of each index that a run of zeros can reach. Those past the last mean the last.
constexpr auto kNaturalOrder = [] {
  std::array<std::uint8_t, 2 * kBlockSize> order{};
  for (int i = 0; i < 2 * kBlockSize; ++i) order[i] = natural_position(lesser(i, kBlockSize - 1));
  return order;
}();

/// The table at a Component's `dc` or `ac`.
HuffmanSpec read_huffman_spec(std::span<const std::uint8_t> file, std::uint32_t offset);

/// The table at a Component's `quantisation`, in zigzag order.
std::array<std::uint16_t, kBlockSize> read_quantisers(std::span<const std::uint8_t> file,
                                                      std::uint32_t offset);

/// The samples of a component that the pixels of `region` are made from. They have no memory yet.
Samples samples_under(const Header& header, int component, Rect region);

/// The blocks that hold `samples`.
Rect blocks_of(const Samples& samples);

}  // namespace headrace::jpeg
