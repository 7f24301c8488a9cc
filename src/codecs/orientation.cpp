#include "codecs/orientation.hpp"

#include "codecs/bytes.hpp"
#include "codecs/png/chunks.hpp"
#include "codecs/webp.hpp"

namespace headrace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifSignature = "Exif\0\0"sv;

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

Metadata jpeg_metadata(std::string_view bytes) {
  constexpr std::size_t kApplication1 = 0xFFE1;
  constexpr std::size_t kScanMarker = 0xFFDA;
  Metadata found;
  for (std::size_t at = 2; at + 4 <= bytes.size() && number_at(bytes, at, 2) != kScanMarker;) {
    const std::size_t marker = number_at(bytes, at, 2);
    const bool has_length = marker >= 0xFFC0 && marker != 0xFFFF && (marker < 0xFFD0 || marker > 0xFFD9);
    const std::size_t length = has_length ? number_at(bytes, at + 2, 2) : 0;
    if (marker == kApplication1 && length >= 2) {
      const std::string_view segment = bytes.substr(at + 4, length - 2);
      if (segment.starts_with(kExifSignature)) found.exif += segment.substr(kExifSignature.size());
      if (segment.starts_with("http://ns.adobe.com/xap/1.0/\0"sv)) found.xmp = segment;
    }
    at += has_length ? 2 + length : 1;
  }
  return found;
}

}  // namespace

int read_orientation(const Source& source) {
  Metadata found;
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    found = jpeg_metadata(as_text(jpeg->file.bytes));
  } else if (const auto* file = std::get_if<HostFile>(&source.content)) {
    found = (file->codec == HostFile::Codec::Png ? png::read_metadata : webp::read_metadata)(file->file);
  }
  const std::optional<int> tag = exif_orientation(found.exif);
  return tag ? *tag : xmp_orientation(found.xmp);
}

}  // namespace headrace
