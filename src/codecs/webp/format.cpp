// WebP as a file format, with libwebp.
#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>

#include "codecs/bytes.hpp"
#include "codecs/file_format.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"

namespace headrace::webp {
namespace {

// Pillow goes through the demultiplexer too, which is stricter than the decoder.
auto demultiplex(const SharedBytes& file) {
  const WebPData data{file.bytes.data(), file.bytes.size()};
  return std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)>(WebPDemux(&data), WebPDemuxDelete);
}

std::string chunk_named(const WebPDemuxer* chunks, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(chunks, name, 1, &found) == 0) return {};
  std::string body(as_text({found.chunk.bytes, found.chunk.size}));
  WebPDemuxReleaseChunkIterator(&found);
  return body;
}

WebPData first_frame(const SharedBytes& file) {
  const auto chunks = demultiplex(file);
  WebPIterator frame;
  if (WebPDemuxGetFrame(chunks.get(), 1, &frame) == 0) return {};
  const WebPData data = frame.fragment;
  WebPDemuxReleaseIterator(&frame);
  return data;
}

class WebpFormat final : public FileFormat {
 public:
  std::string_view name() const override { return "WebP"; }

  bool has_signature(std::string_view start) const override {
    return start.size() >= 12 && start.starts_with("RIFF") && start.substr(8, 4) == "WEBP";
  }

  // The demultiplexer accepts only whole chunks, so looks_whole() has nothing to add.
  bool read_header(EncodedFile& file, std::optional<Palette>& /*palette*/) const override {
    if (file.bytes.size() < 16 || as_text(file.bytes).substr(12, 3) != "VP8") return false;
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(file.bytes.data(), file.bytes.size(), &features) != VP8_STATUS_OK ||
        features.has_animation != 0 || first_frame(file).size == 0) {
      return false;
    }
    file.size = {features.width, features.height};
    file.mode = features.has_alpha != 0 ? Mode::RGBA : Mode::RGB;
    return true;
  }

  Metadata read_metadata(const EncodedFile& file) const override {
    const auto chunks = demultiplex(file);
    if (!chunks) throw std::bad_alloc();  // The same call succeeded when the file was opened.
    return {chunk_named(chunks.get(), "EXIF"), chunk_named(chunks.get(), "XMP ")};
  }

  // All of the image is decoded: libwebp's crops change the chroma at their edges, and would hide damage.
  void decode(const EncodedFile& file, Rect region, const View& out) const override {
    const WebPData frame = first_frame(file);
    const auto width = static_cast<std::size_t>(file.size.width);
    const std::size_t count = width * static_cast<std::size_t>(file.size.height);
    const auto pixels = std::make_unique_for_overwrite<std::uint32_t[]>(count);
    if (WebPDecodeRGBAInto(frame.bytes, frame.size, reinterpret_cast<std::uint8_t*>(pixels.get()), 4 * count,
                           4 * file.size.width) == nullptr) {
      throw BadFile("the WebP data is damaged");
    }
    if (is_empty(region)) return;
    for (int y = region.y; y < bottom(region); ++y)
      std::copy_n(&pixels[y * width + region.x], region.width,
                  pointer_to<std::uint32_t>(out.at(region.x, y)));
  }

  Route route(const EncodedFile& /*file*/) const override { return {"libwebp"}; }
};

constexpr WebpFormat kWebpFormat;

}  // namespace

const FileFormat& file_format() { return kWebpFormat; }

}  // namespace headrace::webp
