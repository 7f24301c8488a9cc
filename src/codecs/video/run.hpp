// A run: the packets of a video from a key frame on, with all that a decoder must know about them.
//
// Each frame of a clip is a source, whose bytes are the run that it shares with its neighbours. Pickles hold
// runs as they are: a RunHeader, the u64 end of each packet, the codec's extradata, and the packets.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "codecs/files.hpp"
#include "headrace/geometry.hpp"

namespace headrace::video {

using Bytes = std::span<const std::uint8_t>;

/// How a stream is coded, in FFmpeg's names and numbers.
struct Coding {
  /// Ends with a zero.
  using Name = std::array<char, 32>;

  Name codec{};
  Name pixel_format{};
  Size size;
  /// A few old codecs need these two from the container.
  std::uint32_t tag = 0;
  std::int32_t coded_bits = 0;
  /// The matrix coefficients, numbered as in H.273.
  std::int32_t matrix = 0;
  std::int32_t is_full_range = 0;
  std::int32_t is_interlaced = 0;

  bool is(std::string_view name) const { return name == codec.data(); }
  /// Whether its frames are 8-bit 4:2:0 of even size, which Headrace converts to RGB itself.
  bool is_plain() const;
  /// Why NVDEC is never asked to decode its frames, or nothing.
  std::string_view why_not_on_gpu() const;
};

/// NVDEC conceals damage in VP9 in its own way and reports none, so the user must ask for it.
bool is_vp9_left_to_gpu();

struct RunHeader {
  Coding coding;
  std::int32_t packets = 0;
  std::int32_t extradata_bytes = 0;
  /// Packets 1 to this one may refer to frames before the run, so their errors mean nothing.
  std::int32_t last_leading = 0;
  /// Of the packets whose frames were asked for, the one that is shown last.
  std::int32_t last_wanted = 0;
};

/// A view of a run. Its packets are numbered from 0, in decoding order.
class Run {
 public:
  /// For bytes that `is_valid` accepts.
  explicit Run(Bytes bytes);
  static bool is_valid(Bytes bytes);

  const RunHeader& header() const { return header_; }
  const Coding& coding() const { return header_.coding; }
  int size() const { return header_.packets; }
  Bytes extradata() const;
  Bytes packet(int number) const;

 private:
  std::uint64_t end_of(int number) const;
  std::size_t extradata_offset() const;

  Bytes bytes_;
  RunHeader header_;
};

struct PackedRun {
  SharedBytes bytes;
  /// The numbers that the wanted packets have in the run.
  std::vector<int> wanted;
};

/// Makes a run of the packets that the `wanted` ones may need. `wanted` is in the order of showing, and
/// `leading` lists the packets that are shown before the first.
PackedRun pack_run(const Coding& coding, Bytes extradata, std::span<const Bytes> packets,
                   std::span<const int> wanted, std::span<const int> leading);

}  // namespace headrace::video
