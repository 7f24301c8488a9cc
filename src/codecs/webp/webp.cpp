#include "codecs/webp/webp.hpp"

#include <webp/decode.h>
#include <webp/demux.h>

#include "codecs/bytes.hpp"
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

}  // namespace

std::optional<Source> open(const SharedBytes& file) {
  const std::string_view bytes = as_text(file.bytes);
  if (bytes.size() < 16 || !bytes.starts_with("RIFF") || bytes.substr(8, 7) != "WEBPVP8") return {};
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(file.bytes.data(), file.bytes.size(), &features) != VP8_STATUS_OK ||
      features.has_animation != 0 || first_frame(file).size == 0) {
    return {};
  }
  const Mode mode = features.has_alpha != 0 ? Mode::RGBA : Mode::RGB;
  return Source{HostFile{file, HostFile::Codec::Webp, {features.width, features.height}, mode}, {}};
}

Metadata read_metadata(const SharedBytes& file) {
  const auto chunks = demultiplex(file);
  if (!chunks) throw std::bad_alloc();  // It succeeded when the file was opened.
  return {chunk_named(chunks.get(), "EXIF"), chunk_named(chunks.get(), "XMP ")};
}

// All of the image is decoded: libwebp's crops change the chroma at their edges, and would hide damage.
void decode(const HostFile& file, Rect region, const View& out) {
  const WebPData frame = first_frame(file.file);
  const auto width = static_cast<std::size_t>(file.size.width);
  const std::size_t count = width * static_cast<std::size_t>(file.size.height);
  const auto pixels = std::make_unique_for_overwrite<std::uint32_t[]>(count);
  if (WebPDecodeRGBAInto(frame.bytes, frame.size, reinterpret_cast<std::uint8_t*>(pixels.get()), 4 * count,
                         4 * file.size.width) == nullptr) {
    throw BadFile("the WebP data is damaged");
  }
  if (is_empty(region)) return;
  for (int y = region.y; y < bottom(region); ++y)
    std::copy_n(&pixels[y * width + region.x], region.width, pointer_to<std::uint32_t>(out.at(region.x, y)));
}

}  // namespace headrace::webp
