#include "codecs/orientation.hpp"

#include "codecs/exif.hpp"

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
  const EncodedFile* file = source.encoded();
  const Metadata found = file != nullptr ? file->format->read_metadata(*file) : Metadata{};
  const std::optional<ExifEntry> tag = find_exif_entry(found.exif, kOrientationTag);
  return tag ? static_cast<int>(tag->number) : xmp_orientation(found.xmp);
}

}  // namespace headrace
