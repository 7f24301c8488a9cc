#include "codecs/jpeg/pillow_rules.hpp"

#include "codecs/exif.hpp"
#include "core/portable.hpp"

namespace headrace::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr std::uint8_t kColourProfile = 0xE2;
constexpr std::uint8_t kPhotoshop = 0xED;

// Pillow reads the EXIF resolution as a fraction, which can fail where it is stored as bytes or text.
bool has_text_for_resolution(std::string_view exif) {
  constexpr std::size_t kResolutionTag = 0x011A;
  constexpr std::size_t kByte = 1;
  constexpr std::size_t kAscii = 2;
  constexpr std::size_t kUndefined = 7;
  const std::optional<ExifEntry> entry = find_exif_entry(exif, kResolutionTag);
  return entry && (entry->type == kByte || entry->type == kAscii || entry->type == kUndefined);
}

// A Photoshop resource is a signature, a code, a name and data. Pillow accepts a truncated one, unless the
// cut is just before the name.
bool ends_before_a_name(std::string_view resources) {
  for (std::size_t at = 0; at < resources.size() && resources.substr(at).starts_with("8BIM");) {
    at += 6;
    if (at == resources.size()) return true;
    at = round_up<std::size_t>(at + 1 + number_at(resources, at, 1), 2);
    at = round_up<std::size_t>(at + 4 + number_at(resources, at, 4), 2);
  }
  return false;
}

}  // namespace

bool is_doubtful_metadata(std::uint8_t marker, std::span<const std::uint8_t> body) {
  constexpr std::string_view kResources = "Photoshop 3.0\0"sv;
  const std::string_view text = as_text(body);
  switch (marker) {
    case kJfif: return text.size() < 7 && text.starts_with("JFIF");
    case kAdobe: return text.size() < 7 && text.starts_with("Adobe");
    case kColourProfile: return text.size() < 14 && text.starts_with("ICC_PROFILE\0"sv);
    case kExifOrXmp: return text.starts_with(kExifSignature) && has_text_for_resolution(text);
    case kPhotoshop:
      return text.starts_with(kResources) && ends_before_a_name(text.substr(kResources.size()));
    default: return false;
  }
}

bool has_doubtful_metadata(std::span<const std::uint8_t> file, const Header& header) {
  for (std::size_t at = 2; at < header.scan;) {
    while (file[at] == 0xFF) ++at;
    const std::size_t length = number_at(as_text(file), at + 1, 2);
    if (is_doubtful_metadata(file[at], file.subspan(at + 3, length - 2))) return true;
    at += 1 + length;
  }
  return false;
}

}  // namespace headrace::jpeg
