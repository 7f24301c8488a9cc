// PNG as a file format.
#include "codecs/png/chunks.hpp"
#include "codecs/png/libpng.hpp"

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
    decode_with_libpng(file, region, out);
  }
  Route route(const EncodedFile& /*file*/) const override { return {"libpng"}; }
};

constexpr PngFormat kPngFormat;

}  // namespace

const FileFormat& file_format() { return kPngFormat; }

}  // namespace headrace::png
