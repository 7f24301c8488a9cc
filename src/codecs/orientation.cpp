#include "codecs/orientation.hpp"

#include "codecs/exif.hpp"
#include "codecs/jpeg/markers.hpp"
#include "codecs/png/chunks.hpp"
#include "codecs/webp/webp.hpp"

namespace headrace {
namespace {

constexpr std::size_t kOrientationTag = 0x0112;

int xmp_orientation(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (std::size_t at = xmp.find(kName); at != std::string_view::npos; at = xmp.find(kName)) {
    xmp.remove_prefix(at + kName.size());
    const std::size_t start = xmp.starts_with("=\"") ? 2 : xmp.starts_with('>') ? 1 : xmp.size();
    if (start < xmp.size() && xmp[start] >= '0' && xmp[start] <= '9') return xmp[start] - '0';
  }
  return 1;
}

}  // namespace

int read_orientation(const Source& source) {
  Metadata found;
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    found = jpeg::read_metadata(jpeg->file.bytes);
  } else if (const auto* file = std::get_if<HostFile>(&source.content)) {
    found = (file->codec == HostFile::Codec::Png ? png::read_metadata : webp::read_metadata)(file->file);
  }
  const std::optional<ExifEntry> tag = find_exif_entry(found.exif, kOrientationTag);
  return tag ? static_cast<int>(tag->number) : xmp_orientation(found.xmp);
}

}  // namespace headrace
