#include "codecs/jpeg/baseline.hpp"

#include <algorithm>
#include <vector>

#include "codecs/jpeg/bit_reader.hpp"
#include "codecs/jpeg/host_scan.hpp"
#include "codecs/jpeg/sample_rows.hpp"
#include "codecs/jpeg/vectors.hpp"
#include "core/rect.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/baseline.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first, to compile the rest once for each instruction set.
#include <hwy/highway.h>

// This code is scalar. It is compiled for each instruction set because the newer ones have quicker shifts.
HWY_BEFORE_NAMESPACE();
namespace headrace::jpeg::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

// Passes over the blocks above and beside the region, and over whole segments where there are restart
// markers. A function that gives false has met something that is left to libjpeg.
class RegionDecoder {
 public:
  RegionDecoder(const Header& header, const HostScan& scan, Rect region)
      : header_(header), scan_(scan), rows_(header, region) {}

  bool decode(std::span<const std::uint8_t> file, const View& out) {
    if (!read_tables(file)) return false;
    const Rect wanted = rows_.mcus();
    const int across = header_.mcus().width;
    for (int y = wanted.y; y < bottom(wanted); ++y) {
      for (int x = wanted.x; x < right(wanted); ++x) {
        if (!skip_to(y * across + x) || !read_mcu(x, y)) return false;
      }
      if (!transform_blocks(queue_, rows_.pitch())) return false;
      rows_.write_pixels(y, out);
    }
    return true;
  }

 private:
  // What becomes of the coefficient at a zigzag index.
  struct Placement {
    std::uint16_t offset;
    std::uint16_t quantiser;
  };

  struct Block {
    const HostCode* dc;
    const HostCode* ac;
    int component;
    int x, y;  // In samples, within the MCU.
  };

  bool read_tables(std::span<const std::uint8_t> file) {
    std::vector<std::uint32_t> offsets;
    codes_.reserve(std::size_t{2} * header_.component_count);
    const auto code_at = [&](std::uint32_t offset, bool dc) -> const HostCode* {
      if (const auto known = std::ranges::find(offsets, offset); known != offsets.end())
        return &codes_[known - offsets.begin()];
      const HuffmanSpec spec = read_huffman_spec(file, offset);
      offsets.push_back(offset);
      return spec.is_valid(dc) ? &codes_.emplace_back(spec, dc) : nullptr;
    };
    for (int c = 0; c < header_.component_count; ++c) {
      const Component& component = header_.components[c];
      const HostCode* dc = code_at(component.dc, true);
      const HostCode* ac = dc != nullptr ? code_at(component.ac, false) : nullptr;
      if (ac == nullptr) return false;
      for (int i = 0; i < component.across * component.down; ++i)
        blocks_.push_back({dc, ac, c, i % component.across * kBlockSide, i / component.across * kBlockSide});
      const auto quantisers = read_quantisers(file, component.quantisation);
      for (std::size_t i = 0; i < kNaturalOrder.size(); ++i) {
        placements_[c][i] = {static_cast<std::uint16_t>(kNaturalOrder[i] * BlockQueue::kLanes),
                             quantisers[std::min(i, quantisers.size() - 1)]};
      }
    }
    return true;
  }

  void start_segment_of(int mcu) {
    const int segment = mcu / interval_;
    reader_ = BitReader(scan_.segment(segment).data());
    data_end_ = std::to_address(scan_.segment(segment).end());
    next_mcu_ = segment * interval_;
    segment_stop_ = next_mcu_ + interval_;
    std::ranges::fill(dc_, 0);
  }

  // This and the next work on a copy of the reader, which can stay in registers.
  HWY_FLATTEN HWY_NOINLINE bool skip_to(int mcu) {
    if (mcu >= segment_stop_) start_segment_of(mcu);
    BitReader reader = reader_;
    for (; next_mcu_ < mcu; ++next_mcu_) {
      for (const Block& block : blocks_) {
        dc_[block.component] += reader.read_dc(*block.dc);
        reader.skip_ac(*block.ac);
      }
      if (reader.position() > data_end_) return false;
    }
    reader_ = reader;
    return true;
  }

  HWY_FLATTEN HWY_NOINLINE bool read_mcu(int x, int y) {
    BitReader reader = reader_;
    for (const Block& block : blocks_) {
      const Component& component = header_.components[block.component];
      queue_.corners[queue_.count] = rows_.at(block.component, x * component.across * kBlockSide + block.x,
                                              y * component.down * kBlockSide + block.y);
      int* lane = queue_.coefficients + queue_.count;
      const auto put = [lane, placements = placements_[block.component]](unsigned index, unsigned value) {
        // The product wraps at 16 bits, as in libjpeg-turbo.
        lane[placements[index].offset] = static_cast<std::int16_t>(value * placements[index].quantiser);
      };
      put(0, dc_[block.component] += reader.read_dc(*block.dc));
      reader.read_ac(*block.ac, put);
      if (++queue_.count == BlockQueue::kLanes && !transform_blocks(queue_, rows_.pitch())) return false;
    }
    reader_ = reader;
    ++next_mcu_;
    return reader.position() <= data_end_;
  }

  BlockQueue queue_;
  const Header& header_;
  const HostScan& scan_;
  const int interval_ = header_.mcus_in_segment();
  SampleRows rows_;
  std::vector<HostCode> codes_;
  std::vector<Block> blocks_;
  Placement placements_[3][kNaturalOrder.size()] = {};

  BitReader reader_{nullptr};
  const std::uint8_t* data_end_ = nullptr;
  int next_mcu_ = 0;
  int segment_stop_ = 0;
  unsigned dc_[3] = {};
};

bool decode_region(std::span<const std::uint8_t> file, const Header& header, Rect region, const View& out) {
  // The end of the data is checked after each MCU, so there is room to read one past it.
  const auto scan = HostScan::read(file, header, kMaxBlocksInMcu * BitReader::kBlockBytes);
  return scan && RegionDecoder(header, *scan, region).decode(file, out);
}

}  // namespace headrace::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::jpeg {

HWY_EXPORT(decode_region);

bool decode_baseline(std::span<const std::uint8_t> file, const Header& header, Rect region, const View& out) {
  return header.simple && !is_empty(region) && SampleRows::can_upsample(header) &&
         HWY_DYNAMIC_DISPATCH(decode_region)(file, header, region, out);
}

}  // namespace headrace::jpeg
#endif
