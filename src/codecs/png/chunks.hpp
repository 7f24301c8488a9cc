// What a PNG file's chunks say, without its pixels.
#pragma once

#include "codecs/file_format.hpp"

namespace headrace::png {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";

/// Fills in `file` and `palette`. False unless it is a still PNG whose chunks are all whole and in order.
bool read_chunks(EncodedFile& file, std::optional<Palette>& palette);

/// Why Pillow might refuse the chunks of a file that opened. Empty if it would not.
std::string_view flaw_of(const SharedBytes& file);

/// Reads the zlib stream of a file that opened, across its chunks.
class StreamReader {
 public:
  explicit StreamReader(const EncodedFile& file);

  /// Fills `to` unless the stream ends first, and says how many bytes it got.
  std::size_t operator()(std::span<std::uint8_t> to);

 private:
  std::string_view in_chunk_;
  std::string_view later_chunks_;
  std::size_t left_;
};

Metadata read_metadata(const SharedBytes& file);

}  // namespace headrace::png
