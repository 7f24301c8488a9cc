// What a JPEG file says before its first scan.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "codecs/jpeg/markers.hpp"
#include "headrace/geometry.hpp"

namespace headrace::jpeg {

/// Tables are given by their offset in the file, or 0 where the file has none.
struct Component {
  std::uint8_t id = 0;
  std::uint8_t across = 0;  ///< Sampling factors.
  std::uint8_t down = 0;
  std::uint32_t quantisation = 0;  ///< At the byte that gives the table's precision.
  std::uint32_t dc = 0;            ///< At the 16 counts of codes.
  std::uint32_t ac = 0;
};

constexpr std::size_t kTableSlots = 4;

/// The Huffman tables that are defined at some point of a file, given as in a Component.
struct HuffmanSlots {
  std::array<std::uint32_t, kTableSlots> dc{};
  std::array<std::uint32_t, kTableSlots> ac{};

  /// Takes in the tables of a segment, whose `body` is a part of `file`. False if it breaks the format.
  bool read(std::span<const std::uint8_t> file, std::span<const std::uint8_t> body);
};

struct Header {
  Size size;
  bool progressive = false;
  bool arithmetic = false;
  int component_count = 0;
  std::array<Component, 4> components;
  /// The components are Y, Cb and Cr, and not R, G and B.
  bool ycc = false;
  /// The file is "simple", and Headrace's own decoders can take it: one sequential Huffman scan holds all of
  /// one or three components, with valid sampling and all tables present. Only then are the tables' offsets
  /// and the members below meaningful.
  bool simple = false;
  /// The same for a progressive Huffman file, as far as the segments before its first scan can tell. Its
  /// scans have their own Huffman tables and restart intervals (see progressive/script.hpp).
  bool simple_progressive = false;
  int restart_interval = 0;  ///< In MCUs; 0 for none.
  std::uint32_t scan = 0;    ///< The offset of the entropy-coded data.

  /// An MCU's size in pixels.
  Size mcu_size() const;
  /// How many MCUs lie across and down.
  Size mcus() const;
  /// A segment is the data between two restart markers. The last may have fewer MCUs than this.
  int mcus_in_segment() const;
  int segment_count() const;
  /// Whether a file of this size has room for those segments' markers. Believing a header that promises more
  /// would let a small file claim much memory.
  bool segments_fit(std::size_t file_bytes) const {
    return scan + std::size_t{2} * segment_count() <= file_bytes;
  }
};

/// Gives nothing unless `file` is an 8-bit DCT JPEG whose segments are in order up to the first scan.
std::optional<Header> read_header(std::span<const std::uint8_t> file);

constexpr int kMaxBlocksInMcu = 10;

}  // namespace headrace::jpeg
