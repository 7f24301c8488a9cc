#include "codecs/jpeg/markers.hpp"

#include <algorithm>

#include "codecs/bytes.hpp"
#include "core/errors.hpp"
#include "headrace/settings.hpp"

namespace headrace::jpeg {
namespace {

// Whether a segment follows this byte after 0xFF.
bool has_length(std::uint8_t marker) {
  return marker >= kBaseline && marker != 0xFF && (marker < kFirstRestart || marker > kEndOfImage);
}

}  // namespace

// Each scan can cost a pass over the whole image, for a dozen bytes. This finds markers as libjpeg does.
void check_scans(std::span<const std::uint8_t> file) {
  const std::string_view bytes = as_text(file);
  if (!bytes.starts_with("\xFF\xD8")) return;
  const std::int64_t limit = get(Setting::MaxScans);
  std::int64_t scans = 0;
  for (std::size_t at = 2; (at = bytes.find('\xFF', at)) < bytes.size() - 1;) {
    const std::uint8_t marker = file[++at];
    if (marker == kEndOfImage && scans > 0) return;
    if (!has_length(marker)) continue;
    if (marker == kStartOfScan && ++scans > limit)
      throw BadFile(fmt::format("it has more than {} scans; raise settings.max_scans to allow it", limit));
    at += 1 + std::max<std::size_t>(number_at(bytes, at + 1, 2), 2);
  }
}

Metadata read_metadata(std::span<const std::uint8_t> file) {
  using namespace std::string_view_literals;
  const std::string_view bytes = as_text(file);
  Metadata found;
  for (std::size_t at = 2; at + 4 <= bytes.size();) {
    const std::uint8_t marker = file[at + 1];
    if (file[at] != 0xFF || !has_length(marker)) {
      ++at;
      continue;
    }
    if (marker == kStartOfScan) break;
    const std::size_t length = number_at(bytes, at + 2, 2);
    if (marker == kExifOrXmp && length >= 2) {
      const std::string_view segment = bytes.substr(at + 4, length - 2);
      if (segment.starts_with(kExifSignature)) found.exif += segment.substr(kExifSignature.size());
      if (segment.starts_with("http://ns.adobe.com/xap/1.0/\0"sv)) found.xmp = segment;
    }
    if (marker == kComment && length >= 2) found.comment = bytes.substr(at + 4, length - 2);
    at += 2 + length;
  }
  return found;
}

}  // namespace headrace::jpeg
