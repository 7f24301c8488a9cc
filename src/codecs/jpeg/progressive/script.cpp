#include "codecs/jpeg/progressive/script.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "codecs/bytes.hpp"
#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/libjpeg.hpp"
#include "headrace/settings.hpp"

namespace headrace::jpeg::progressive {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr int kMostShift = 13;

// Each read_ function returns false for what is irregular.
class ScriptReader {
 public:
  ScriptReader(Bytes file, const Header& header) : file_(file), header_(header) {}

  std::optional<Script> read() {
    constexpr std::size_t kUsualScans = 10;
    script_.reserve(kUsualScans);
    for (at_ = 2; at_ + 2 <= file_.size() && file_[at_] == 0xFF;) {
      const std::uint8_t marker = file_[++at_];
      if (marker == 0xFF) continue;
      if (marker == kEndOfImage) return is_complete() ? std::optional(std::move(script_)) : std::nullopt;
      const std::size_t length = number_at(as_text(file_), at_ + 1, 2);
      if (length < 2 || at_ + 1 + length > file_.size()) break;
      const Bytes body = file_.subspan(at_ + 3, length - 2);
      at_ += 1 + length;
      if (!read_segment(marker, body)) break;
    }
    return {};
  }

 private:
  bool read_segment(std::uint8_t marker, Bytes body) {
    switch (marker) {
      case kHuffmanTables: return huffman_.read(file_, body);
      case kStartOfScan: return std::ssize(script_) < get(Setting::MaxScans) && read_scan(body);
      case kRestartInterval:
        restart_interval_ = static_cast<int>(number_at(as_text(body), 0, 2));
        return body.size() == 2;
      // read_header() has checked what comes before the first scan.
      default: return script_.empty() || marker == kComment;
    }
  }

  bool read_scan(Bytes body) {
    if (body.empty() || body[0] == 0 || body.size() != 4 + 2 * std::size_t{body[0]}) return false;
    ScanHeader& scan = script_.emplace_back();
    scan.interleaved = body[0] > 1;
    return read_band(body.last(3), scan) && read_components(body.subspan(1, body.size() - 4), scan) &&
           read_data(scan);
  }

  // libjpeg only warns of scans in an illogical order, and takes them as they come. So do the decoders here.
  static bool read_band(Bytes bytes, ScanHeader& scan) {
    const int shift_before = bytes[2] >> 4;
    const Band band = scan.band = {bytes[0], bytes[1], bytes[2] & 15, shift_before != 0};
    return (band.is_dc() ? band.last == 0 : band.first <= band.last && !scan.interleaved) &&
           band.last <= kLastIndex && band.shift <= kMostShift &&
           (!band.refines || shift_before == band.shift + 1);
  }

  bool read_components(Bytes entries, ScanHeader& scan) {
    const Band& band = scan.band;
    for (int c = 0; c < header_.component_count && !entries.empty(); ++c) {
      if (entries[0] != header_.components[c].id) continue;
      const std::size_t slot = band.is_dc() ? entries[1] >> 4 : entries[1] & 15;
      entries = entries.subspan(2);
      scan.holds[c] = true;
      scan.mcus = scan.interleaved ? header_.mcus() : blocks_in(c);
      finished_[c] = band.shift == 0 ? finished_[c] | band.mask() : finished_[c] & ~band.mask();
      if (band.is_dc() && band.refines) continue;
      if (slot >= kTableSlots) return false;
      scan.tables[c] = (band.is_dc() ? huffman_.dc : huffman_.ac)[slot];
      if (scan.tables[c] == 0 || !is_safe(read_huffman_spec(file_, scan.tables[c]), band, c)) return false;
    }
    return entries.empty();
  }

  Size blocks_in(int c) const {
    const Rect blocks = blocks_of(samples_under(header_, c, {0, 0, header_.size.width, header_.size.height}));
    return {blocks.width, blocks.height};
  }

  // libjpeg fails where a sum of DC differences overflows. And an AC value must not be shifted out of its 16
  // bits, since a walk takes it for non-zero without reading it.
  bool is_safe(const HuffmanSpec& spec, const Band& band, int c) const {
    if (!spec.is_valid(band.is_dc())) return false;
    int size = 0;
    for (const int symbol : Bytes(spec.symbols, std::accumulate(spec.counts, spec.counts + kLongestCode, 0)))
      size = std::max(size, symbol & 15);
    if (!band.is_dc()) return band.refines || size + band.shift <= 16;
    const Component& component = header_.components[c];
    const Size mcus = header_.mcus();
    return (std::int64_t{mcus.width} * mcus.height * component.across * component.down << size) <= INT32_MAX;
  }

  // Moves on to the marker after the scan's data, and checks the restart markers on the way.
  bool read_data(ScanHeader& scan) {
    const int mcus = scan.mcus.width * scan.mcus.height;
    scan.mcus_in_segment = restart_interval_ > 0 ? std::min(restart_interval_, mcus) : mcus;
    const std::uint8_t* start = file_.data() + at_;
    const std::uint8_t* end = file_.data() + file_.size();
    int segments = 0;
    for (const std::uint8_t* at = start;; ++at) {
      at = static_cast<const std::uint8_t*>(std::memchr(at, 0xFF, static_cast<std::size_t>(end - at)));
      if (at == nullptr || ++at == end) return false;
      if (*at == 0) continue;
      while (at + 1 < end && *at == 0xFF) ++at;
      if (++segments == scan.segment_count()) {
        scan.data = {start, at + 1};
        at_ = static_cast<std::size_t>(at - 1 - file_.data());
        return true;
      }
      if (*at != kFirstRestart + (segments - 1) % 8) return false;
    }
  }

  bool is_complete() const {
    constexpr Mask kSmoothed = (Mask{1} << kSmoothedCoefficients) - 1;
    return std::all_of(finished_, finished_ + header_.component_count,
                       [](Mask finished) { return (finished & kSmoothed) == kSmoothed; });
  }

  Bytes file_;
  const Header& header_;
  std::size_t at_ = 0;
  HuffmanSlots huffman_;
  int restart_interval_ = 0;
  /// The coefficients of each component whose latest scan gave their lowest bit.
  Mask finished_[kMostComponents] = {};
  Script script_;
};

}  // namespace

std::optional<Script> read_script(std::span<const std::uint8_t> file, const Header& header) {
  if (!header.simple_progressive || file.size() > kLargestFile) return {};
  return ScriptReader(file, header).read();
}

}  // namespace headrace::jpeg::progressive
