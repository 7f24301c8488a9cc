#include "codecs/video/units.hpp"

#include <algorithm>

#include "codecs/bytes.hpp"

namespace headrace::video {
namespace {

constexpr std::string_view kStartCode("\0\0\1", 3);

// Where the configuration records of ISO 14496-15 give the size of lengths. Their parameter sets follow.
constexpr std::size_t kAvcLengthField = 4;
constexpr std::size_t kHevcLengthField = 21;

enum AvcType : std::uint8_t { AvcIdr = 5, AvcSei = 6, AvcDelimiter = 9, AvcFiller = 12 };
enum HevcType : std::uint8_t {
  HevcFirstLeading = 6,
  HevcLastLeading = 9,
  HevcFirstKey = 16,
  HevcFirstParameters = 32,
  HevcDelimiter = 35,
  HevcFiller = 38
};

std::vector<Bytes> between_start_codes(Bytes bytes) {
  std::vector<Bytes> units;
  const std::string_view text = as_text(bytes);
  for (std::size_t code = text.find(kStartCode); code != std::string_view::npos;) {
    const std::size_t start = code + kStartCode.size();
    code = text.find(kStartCode, start);
    const std::size_t end = std::min(code, text.size());
    if (end > start) units.push_back(bytes.subspan(start, end - start));
  }
  return units;
}

// Moves the first unit of `rest` to `units`. False if it is cut short.
bool take_unit(Bytes& rest, std::size_t length_bytes, std::vector<Bytes>& units) {
  const std::size_t length = number_at(as_text(rest), 0, length_bytes);
  if (length_bytes + length > rest.size()) return false;
  if (length > 0) units.push_back(rest.subspan(length_bytes, length));
  rest = rest.subspan(length_bytes + length);
  return true;
}

// No unit may hold 00 00 00, 00 00 01 or 00 00 02.
bool has_unescaped_zeros(Bytes unit) {
  constexpr std::string_view kZeros("\0\0", 2);
  constexpr std::uint8_t kEscape = 3;
  const std::string_view text = as_text(unit.first(unit.size() - 1));
  for (std::size_t at = text.find(kZeros); at != std::string_view::npos; at = text.find(kZeros, at + 1)) {
    if (unit[at + kZeros.size()] < kEscape) return true;
  }
  return false;
}

// Whether an SEI unit of H.264 holds a recovery point with a delay of no frames.
bool recovers_at_once(Bytes unit) {
  constexpr std::size_t kRecoveryPoint = 6;
  std::size_t at = 1;
  const auto number = [&] {
    std::size_t sum = 0;
    while (at < unit.size() && unit[at] == 0xFF) sum += unit[at++];
    return at < unit.size() ? sum + unit[at++] : sum;
  };
  while (at < unit.size()) {
    const std::size_t type = number();
    const std::size_t size = number();
    if (type == kRecoveryPoint) return at < unit.size() && (unit[at] & 0x80) != 0;
    at += size;
  }
  return false;
}

}  // namespace

Units::Units(std::string_view codec, Bytes extradata)
    : codec_(codec == "h264"   ? Codec::H264
             : codec == "hevc" ? Codec::Hevc
                               : Codec::Other),
      extradata_(extradata) {
  const std::size_t field = codec_ == Codec::H264 ? kAvcLengthField : kHevcLengthField;
  if (extradata.size() > field && number_at(as_text(extradata), 0, kStartCode.size()) > 1)
    length_bytes_ = (extradata[field] & 3) + 1;
}

// Other codecs' packets have no units.
std::optional<std::vector<Bytes>> Units::split(Bytes packet) const {
  std::vector<Bytes> units;
  if (codec_ == Codec::Other) return units;
  if (length_bytes_ == 0) units = between_start_codes(packet);
  while (length_bytes_ > 0 && !packet.empty()) {
    if (!take_unit(packet, length_bytes_, units)) return std::nullopt;
  }
  const auto is_forbidden = [](Bytes unit) { return (unit[0] & 0x80) != 0; };
  if (units.empty() || std::ranges::any_of(units, is_forbidden)) return std::nullopt;
  return units;
}

std::optional<std::vector<Bytes>> Units::parameter_sets() const {
  if (length_bytes_ == 0) return between_start_codes(extradata_);
  const bool is_avc = codec_ == Codec::H264;
  Bytes rest = extradata_.subspan((is_avc ? kAvcLengthField : kHevcLengthField) + 1);
  const auto number = [&](std::size_t size) {
    const std::size_t value = number_at(as_text(rest), 0, size);
    rest = rest.subspan(std::min(size, rest.size()));
    return value;
  };
  std::vector<Bytes> sets;
  const std::size_t lists = is_avc ? 2 : number(1);
  for (std::size_t list = 0; list < lists; ++list) {
    const std::size_t count = is_avc ? number(1) & (list == 0 ? 0x1F : 0xFF) : number(3) & 0xFFFF;
    for (std::size_t i = 0; i < count; ++i) {
      if (!take_unit(rest, 2, sets)) return std::nullopt;
    }
  }
  return sets;
}

int Units::type_of(Bytes unit) const { return codec_ == Codec::H264 ? unit[0] & 0x1F : unit[0] >> 1; }

bool Units::is_slice(Bytes unit) const {
  const int type = type_of(unit);
  return codec_ == Codec::H264 ? type >= 1 && type <= AvcIdr : type < HevcFirstParameters;
}

Units::Role Units::role_of(Bytes packet) const {
  const std::vector<Bytes> units = split(packet).value_or(std::vector<Bytes>());
  if (units.empty()) return {};
  Role role{0, false, codec_ == Codec::Hevc};
  for (const Bytes unit : units) {
    const int type = type_of(unit);
    if (!is_slice(unit)) {
      const bool is_remark = codec_ == Codec::H264
                                 ? type == AvcSei || type == AvcDelimiter || type == AvcFiller
                                 : type == HevcDelimiter || type >= HevcFiller;
      role.is_needed_in_layer |= !is_remark;
      role.is_only_for_leading &= is_remark;
    } else if (codec_ == Codec::H264) {
      role.is_needed_in_layer |= (unit[0] >> 5) != 0;
    } else {
      role.layer = static_cast<int>(number_at(as_text(unit), 1, 1) & 7);
      role.is_needed_in_layer |= type % 2 != 0 || type >= HevcFirstKey;
      role.is_only_for_leading &= type >= HevcFirstLeading && type <= HevcLastLeading;
    }
  }
  return role;
}

bool Units::starts_cleanly(Bytes packet) const {
  const auto is_clean = [&](Bytes unit) {
    const int type = type_of(unit);
    if (codec_ == Codec::Hevc) return type >= HevcFirstKey && type < HevcFirstParameters;
    return type == AvcIdr || (type == AvcSei && recovers_at_once(unit));
  };
  return codec_ == Codec::Other ||
         std::ranges::any_of(split(packet).value_or(std::vector<Bytes>()), is_clean);
}

bool Units::has_lost_bytes(Bytes packet) const {
  return std::ranges::any_of(split(packet).value_or(std::vector<Bytes>()),
                             [&](Bytes unit) { return is_slice(unit) && has_unescaped_zeros(unit); });
}

std::vector<std::uint8_t> Units::heading_of(Bytes packet) const {
  constexpr std::size_t kSliceStart = 128;
  for (const Bytes unit : split(packet).value_or(std::vector<Bytes>())) {
    if (!is_slice(unit)) continue;
    const std::size_t kept = std::min(unit.size(), kSliceStart);
    std::vector<std::uint8_t> heading(packet.data(), unit.data() + kept);
    for (std::size_t i = 0; i < length_bytes_; ++i)
      heading[heading.size() - kept - 1 - i] = static_cast<std::uint8_t>(kept >> (8 * i));
    return heading;
  }
  return {packet.begin(), packet.end()};
}

bool Units::to_annex_b(Bytes packet, bool is_first, std::vector<std::uint8_t>& out) const {
  out.clear();
  if (codec_ == Codec::Other) {
    out.assign(packet.begin(), packet.end());
    return true;
  }
  const auto append = [&](const std::optional<std::vector<Bytes>>& units) {
    if (!units) return false;
    for (const Bytes unit : *units) {
      out.push_back(0);
      out.insert(out.end(), kStartCode.begin(), kStartCode.end());
      out.insert(out.end(), unit.begin(), unit.end());
    }
    return true;
  };
  return (!is_first || append(parameter_sets())) && append(split(packet));
}

}  // namespace headrace::video
