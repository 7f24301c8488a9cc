#include "codecs/jpeg/layout.hpp"

#include <algorithm>
#include <numeric>

#include "core/rect.hpp"

namespace headrace::jpeg {

HuffmanSpec read_huffman_spec(std::span<const std::uint8_t> file, std::uint32_t offset) {
  const std::uint8_t* counts = &file[offset];
  HuffmanSpec spec{};
  std::copy_n(counts, kLongestCode, spec.counts);
  std::copy_n(counts + kLongestCode, std::accumulate(counts, counts + kLongestCode, 0), spec.symbols);
  return spec;
}

std::array<std::uint16_t, kBlockSize> read_quantisers(std::span<const std::uint8_t> file,
                                                      std::uint32_t offset) {
  const bool wide = file[offset] >> 4 != 0;
  const std::uint8_t* values = &file[offset + 1];
  std::array<std::uint16_t, kBlockSize> quantisers{};
  for (std::size_t i = 0; i < quantisers.size(); ++i)
    quantisers[i] = wide ? values[2 * i] << 8 | values[2 * i + 1] : values[i];
  return quantisers;
}

Samples samples_under(const Header& header, int component, Rect region) {
  const int ratio_x = header.mcu_size().width / kBlockSide / header.components[component].across;
  const int ratio_y = header.mcu_size().height / kBlockSide / header.components[component].down;
  const Size size{divide_up(header.size.width, ratio_x), divide_up(header.size.height, ratio_y)};
  const bool smooth = upsamples_smoothly(ratio_x, ratio_y, size.width);
  const Rect under = from_edges(region.x / ratio_x, region.y / ratio_y, divide_up(right(region), ratio_x),
                                divide_up(bottom(region), ratio_y));
  const Rect read = intersection(smooth ? grown(under, ratio_x - 1, ratio_y - 1) : under, whole(size));
  return {.first_x = read.x,
          .first_y = read.y,
          .last_x = right(read) - 1,
          .last_y = bottom(read) - 1,
          .ratio_x = ratio_x,
          .ratio_y = ratio_y,
          .smooth = smooth};
}

Rect blocks_of(const Samples& samples) {
  return from_edges(samples.first_x / kBlockSide, samples.first_y / kBlockSide,
                    samples.last_x / kBlockSide + 1, samples.last_y / kBlockSide + 1);
}

}  // namespace headrace::jpeg
