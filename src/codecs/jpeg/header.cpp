#include "codecs/jpeg/header.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "codecs/jpeg/huffman.hpp"
#include "codecs/jpeg/pillow_rules.hpp"
#include "core/prefetch.hpp"

namespace headrace::jpeg {
namespace {

constexpr int kMaxSide = 65500;  // libjpeg's limit
constexpr std::size_t kUsualHeaderBytes = 640;

using Bytes = std::span<const std::uint8_t>;

int big_endian(Bytes bytes, std::size_t at) { return bytes[at] << 8 | bytes[at + 1]; }

bool starts_with(Bytes bytes, std::string_view text) {
  return bytes.size() >= text.size() && std::equal(text.begin(), text.end(), bytes.begin());
}

// Each read_ function returns false for a segment that breaks the format.
class Parser {
 public:
  explicit Parser(Bytes file) : file_(file) {}

  std::optional<Header> parse() {
    if (file_.size() < 4 || file_.size() > UINT32_MAX || file_[0] != 0xFF || file_[1] != kStartOfImage)
      return {};
    for (std::size_t at = 2; at + 4 <= file_.size() && file_[at] == 0xFF;) {
      const std::uint8_t marker = file_[at + 1];
      if (marker == 0xFF) {
        ++at;
        continue;
      }
      const auto length = static_cast<std::size_t>(big_endian(file_, at + 2));
      if (length < 2 || at + 2 + length > file_.size()) break;
      if (!read_segment(marker, file_.subspan(at + 4, length - 2))) break;
      if (marker == kStartOfScan) return header_;
      at += 2 + length;
    }
    return {};
  }

 private:
  std::uint32_t offset_of(Bytes part) const { return static_cast<std::uint32_t>(part.data() - file_.data()); }

  bool read_segment(std::uint8_t marker, Bytes body) {
    if (marker >= kJfif && is_doubtful_metadata(marker, body)) unusual_ = true;
    switch (marker) {
      case kBaseline:
      case kExtended: sequential_huffman_ = true; return read_frame(body);
      case kProgressive:
      case kArithmetic:
      case kArithmeticProgressive:
        header_.progressive = marker != kArithmetic;
        header_.arithmetic = marker != kProgressive;
        return read_frame(body);
      case kHuffmanTables: return huffman_.read(file_, body);
      case kQuantisationTables: return read_quantisation_tables(body);
      case kStartOfScan: return read_scan(body);
      case kRestartInterval:
        if (body.size() == 2) header_.restart_interval = big_endian(body, 0);
        return body.size() == 2;
      case kJfif: jfif_ |= body.size() >= 14 && starts_with(body, {"JFIF\0", 5}); return true;
      case kAdobe:
        if (body.size() >= 12 && starts_with(body, "Adobe")) adobe_transform_ = body[11];
        return true;
      case kArithmeticConditions: unusual_ = true; return true;
      default: return marker == kComment || (marker > kJfif && marker <= kLastApplication);
    }
  }

  bool read_frame(Bytes body) {
    if (header_.component_count != 0 || body.size() < 6 || body[0] != 8) return false;
    const std::size_t count = body[5];
    if ((count != 1 && count != 3 && count != 4) || body.size() != 6 + 3 * count) return false;
    header_.size = {big_endian(body, 3), big_endian(body, 1)};
    header_.component_count = static_cast<int>(count);
    for (std::size_t i = 0; i < count; ++i) {
      const Bytes entry = body.subspan(6 + 3 * i);
      header_.components[i] = {entry[0], static_cast<std::uint8_t>(entry[1] >> 4),
                               static_cast<std::uint8_t>(entry[1] & 15)};
      quantisation_slot_[i] = entry[2];
    }
    return header_.size.width > 0 && header_.size.height > 0;
  }

  bool read_quantisation_tables(Bytes body) {
    while (!body.empty()) {
      const std::size_t length = body[0] >> 4 == 0 ? 65 : 129;
      if ((body[0] & 15) >= kTableSlots || length > body.size()) return false;
      quantisation_[body[0] & 15] = offset_of(body);
      body = body.subspan(length);
    }
    return true;
  }

  bool read_scan(Bytes body) {
    if (header_.component_count == 0 || body.empty() || body.size() != 4 + 2 * std::size_t{body[0]})
      return false;
    header_.scan = offset_of(body) + static_cast<std::uint32_t>(body.size());
    header_.ycc = header_.component_count == 3 && !is_rgb();
    const bool usual = !unusual_ && header_.component_count != 4 &&
                       std::max(header_.size.width, header_.size.height) <= kMaxSide && find_quantisers() &&
                       has_valid_sampling();
    header_.simple = usual && sequential_huffman_ && find_huffman_tables(body);
    header_.simple_progressive = usual && header_.progressive && !header_.arithmetic;
    return true;
  }

  bool is_rgb() const {
    if (jfif_) return false;
    if (adobe_transform_) return *adobe_transform_ == 0;
    const auto& components = header_.components;
    return components[0].id == 'R' && components[1].id == 'G' && components[2].id == 'B';
  }

  bool find_quantisers() {
    for (int i = 0; i < header_.component_count; ++i) {
      Component& component = header_.components[i];
      for (int earlier = 0; earlier < i; ++earlier) {
        if (header_.components[earlier].id == component.id) return false;
      }
      if (quantisation_slot_[i] >= kTableSlots) return false;
      component.quantisation = quantisation_[quantisation_slot_[i]];
      if (component.quantisation == 0) return false;
    }
    return true;
  }

  bool find_huffman_tables(Bytes scan) {
    if (scan[0] != header_.component_count) return false;
    for (std::size_t i = 0; i < scan[0]; ++i) {
      Component& component = header_.components[i];
      const std::size_t dc = scan[2 + 2 * i] >> 4;
      const std::size_t ac = scan[2 + 2 * i] & 15;
      if (scan[1 + 2 * i] != component.id || std::max(dc, ac) >= kTableSlots) return false;
      component.dc = huffman_.dc[dc];
      component.ac = huffman_.ac[ac];
      if (component.dc == 0 || component.ac == 0) return false;
    }
    return true;
  }

  bool has_valid_sampling() {
    const auto components = std::span(header_.components).first(header_.component_count);
    int most_across = 0;
    int most_down = 0;
    int blocks = 0;
    for (const Component& component : components) {
      if (component.across < 1 || component.across > 4 || component.down < 1 || component.down > 4)
        return false;
      most_across = std::max<int>(most_across, component.across);
      most_down = std::max<int>(most_down, component.down);
      blocks += component.across * component.down;
    }
    if (components.size() == 1) {
      // A scan of one component has one block in each MCU, whatever its factors say.
      components[0].across = components[0].down = 1;
      return true;
    }
    return blocks <= kMaxBlocksInMcu &&
           std::all_of(components.begin(), components.end(), [&](const Component& c) {
             return most_across % c.across == 0 && most_down % c.down == 0;
           });
  }

  Bytes file_;
  Header header_;
  std::array<std::uint32_t, kTableSlots> quantisation_{};
  HuffmanSlots huffman_;
  std::array<std::size_t, 4> quantisation_slot_{};
  std::optional<int> adobe_transform_;
  bool jfif_ = false;
  bool sequential_huffman_ = false;
  bool unusual_ = false;
};

}  // namespace

bool HuffmanSlots::read(Bytes file, Bytes body) {
  while (body.size() > 16) {
    const std::size_t slot = body[0] & ~0x10U;
    const std::size_t symbols = std::accumulate(body.begin() + 1, body.begin() + 17, std::size_t{0});
    if (slot >= kTableSlots || symbols > 256 || 17 + symbols > body.size()) return false;
    ((body[0] & 0x10) != 0 ? ac : dc)[slot] = static_cast<std::uint32_t>(body.data() - file.data()) + 1;
    body = body.subspan(17 + symbols);
  }
  return body.empty();
}

Size Header::mcu_size() const {
  return {kBlockSide * std::ranges::max(components, {}, &Component::across).across,
          kBlockSide * std::ranges::max(components, {}, &Component::down).down};
}

Size Header::mcus() const {
  const Size mcu = mcu_size();
  return {divide_up(size.width, mcu.width), divide_up(size.height, mcu.height)};
}

int Header::mcus_in_segment() const {
  const int all = mcus().width * mcus().height;
  return restart_interval > 0 ? std::min(restart_interval, all) : all;
}

int Header::segment_count() const {
  return restart_interval > 0 ? divide_up(mcus().width * mcus().height, restart_interval) : 1;
}

std::optional<Header> read_header(std::span<const std::uint8_t> file) {
  // Each segment says where the next is, so without this the cache misses would come one after another.
  prefetch(file, kUsualHeaderBytes);
  return Parser(file).parse();
}

}  // namespace headrace::jpeg
