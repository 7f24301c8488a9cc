#include "codecs/soundness.hpp"

#include "codecs/bytes.hpp"
#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/pillow_rules.hpp"
#include "codecs/jpeg/scan.hpp"
#include "codecs/png/chunks.hpp"
#include "core/errors.hpp"

namespace headrace {
namespace {

// A thumbnail or a further picture has an end marker too, but no scan may start after the last.
bool has_end_marker(const JpegFile& jpeg) {
  const std::string_view scans = as_text(jpeg.file.bytes).substr(jpeg.header.scan);
  const std::size_t end = scans.rfind("\xff\xd9");
  return end != std::string_view::npos && scans.find("\xff\xda", end) == std::string_view::npos;
}

bool has_valid_codes(const JpegFile& jpeg) {
  const auto components = std::span(jpeg.header.components).first(jpeg.header.component_count);
  return std::ranges::all_of(components, [&](const jpeg::Component& component) {
    return jpeg::read_huffman_spec(jpeg.file.bytes, component.dc).is_valid(true) &&
           jpeg::read_huffman_spec(jpeg.file.bytes, component.ac).is_valid(false);
  });
}

}  // namespace

bool looks_whole(const Source& source) {
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    return has_end_marker(*jpeg) &&
           (jpeg->header.simple ? has_valid_codes(*jpeg)
                                : !jpeg::has_doubtful_metadata(jpeg->file.bytes, jpeg->header));
  }
  // A WebP does not open unless its chunks are whole.
  const auto* file = std::get_if<HostFile>(&source.content);
  return file == nullptr || file->codec != HostFile::Codec::Png || png::flaw_of(file->file).empty();
}

bool decodes(const Source& source) {
  if (std::holds_alternative<Tensor>(source.content)) return true;
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    const auto file = jpeg->file.bytes;
    // No fault in the data of such a scan is more than a warning to libjpeg.
    if (jpeg->header.simple && jpeg::runs_to_end_of_image(file.subspan(jpeg->header.scan)))
      return has_valid_codes(*jpeg);
    if (jpeg->header.arithmetic && file.size() > jpeg::kPillowPiece) return false;
  }
  try {
    load_on_host(source, {}, {});
    return true;
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace headrace
