// What surrounds a scan's bits in the file that libjpeg writes.
#pragma once

#include <string>

#include "codecs/encoding.hpp"
#include "codecs/jpeg/symbols.hpp"

namespace headrace::jpeg {

/// The tables of the standard's Annex K, which serve unless a file's are optimised.
const CodeSpecs& standard_codes();

/// Writes the headers of files that share their options.
class HeaderWriter {
 public:
  explicit HeaderWriter(const JpegOptions& options);

  /// Everything before the scan's first byte.
  std::string header(const Raster& raster, const CodeSpecs& codes) const;

 private:
  std::optional<Subsampling> subsampling_;
  /// The segments that hold the quantisation tables of luma and of chroma.
  std::string quantisers_[2];
};

/// A file whose scan has no stuffed zeros yet.
struct UnstuffedFile {
  std::string header;
  std::span<const std::uint8_t> scan;
  /// How many of the scan's bytes are 0xFF.
  std::size_t to_stuff = 0;

  std::size_t size() const { return header.size() + scan.size() + to_stuff + 2; }
  /// Writes the whole file, of size() bytes.
  void write(std::uint8_t* out) const;
};

}  // namespace headrace::jpeg
