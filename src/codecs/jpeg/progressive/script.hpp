// The list of a progressive file's scans.
#pragma once

#include <vector>

#include "codecs/jpeg/header.hpp"
#include "codecs/jpeg/progressive/band.hpp"

namespace headrace::jpeg::progressive {

struct ScanHeader {
  Band band;
  /// Whether it holds each of the file's components.
  std::array<bool, kMostComponents> holds;
  /// The offsets of their Huffman tables, as in a Component. A refinement of the DC has none.
  std::array<std::uint32_t, kMostComponents> tables;
  /// An MCU of a scan with one component is one block, whatever the sampling.
  bool interleaved;
  Size mcus;
  int mcus_in_segment;
  /// The entropy-coded data, and the marker that ends it.
  std::span<const std::uint8_t> data;

  int segment_count() const { return divide_up(mcus.width * mcus.height, mcus_in_segment); }
};

using Script = std::vector<ScanHeader>;

/// Bit positions have 31 bits, and restart markers can make a scan grow.
constexpr std::size_t kLargestFile = std::size_t{64} << 20;

/// Reads all markers of a file. Gives nothing unless it is `simple_progressive` and regular. Then libjpeg
/// cannot fail, whatever the data between the markers, and does not estimate coefficients that are missing.
std::optional<Script> read_script(std::span<const std::uint8_t> file, const Header& header);

}  // namespace headrace::jpeg::progressive
