#include "codecs/png/format.hpp"

#include "codecs/png/chunks.hpp"
#include "codecs/png/rows.hpp"

namespace headrace::png {
namespace {

class PngFormat final : public FileFormat {
 public:
  std::string_view name() const override { return "PNG"; }
  bool has_signature(std::string_view start) const override { return start.starts_with(kSignature); }
  bool read_header(EncodedFile& file, std::optional<Palette>& palette) const override {
    return read_chunks(file, palette);
  }
  Metadata read_metadata(const EncodedFile& file) const override { return png::read_metadata(file); }
  bool looks_whole(const EncodedFile& file) const override { return flaw_of(file).empty(); }
  void decode(const EncodedFile& file, Rect region, const View& out) const override {
    decode_rows(file, region, out);
  }
  Route route(const EncodedFile& file) const override {
    const std::string_view reason = why_not_on_gpu(file);
    return {reason.empty() ? "gpu" : "host", reason};
  }
};

constexpr PngFormat kPngFormat;

}  // namespace

const FileFormat& file_format() { return kPngFormat; }

std::string_view why_not_on_gpu(const EncodedFile& file) {
  // The kernels count the stream's bits and the rows' bytes in 32 bits.
  constexpr std::size_t kLargestStream = std::size_t{256} << 20;
  constexpr std::size_t kLargestRows = std::size_t{1} << 30;
  const Header& header = header_of(file);
  if (header.interlaced) return "it is interlaced";
  const bool fits = header.stream_bytes <= kLargestStream &&
                    header.row_bytes(file.size.width) <= kLargestRows / file.size.height;
  return fits ? "" : "it is too large";
}

}  // namespace headrace::png
