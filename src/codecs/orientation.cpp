#include "codecs/orientation.hpp"

#include "codecs/bytes.hpp"
#include "codecs/jpeg/markers.hpp"
#include "codecs/png/chunks.hpp"
#include "codecs/webp.hpp"

namespace headrace {
namespace {

std::optional<int> exif_orientation(std::string_view tiff) {
  constexpr std::size_t kOrientationTag = 0x0112;
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kShort = 3;
  constexpr std::size_t kSignedShort = 8;
  while (tiff.starts_with(kExifSignature)) tiff.remove_prefix(kExifSignature.size());
  if (!tiff.starts_with("MM") && !tiff.starts_with("II")) return std::nullopt;
  const auto number = [&](std::size_t offset, std::size_t size) {
    return number_at(tiff, offset, size, tiff[0] == 'M');
  };
  const std::size_t directory = number(4, 4);
  std::optional<int> found;
  std::size_t entry = directory + 2;
  for (std::size_t left = number(directory, 2); left > 0 && entry + kEntryBytes <= tiff.size();
       --left, entry += kEntryBytes) {
    if (number(entry, 2) != kOrientationTag) continue;
    const std::size_t type = number(entry + 2, 2);
    found = static_cast<int>(number(entry + 8, type == kShort || type == kSignedShort ? 2 : 4));
  }
  return found;
}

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
  const std::optional<int> tag = exif_orientation(found.exif);
  return tag ? *tag : xmp_orientation(found.xmp);
}

}  // namespace headrace
