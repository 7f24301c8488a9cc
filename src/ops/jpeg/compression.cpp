#include "ops/jpeg/compression.hpp"

#include <vector>

#include "core/thread_pool.hpp"
#include "ops/jpeg/distortion.hpp"

namespace headrace::ops {
namespace {

template <class Blocks>
[[gnu::flatten]] void make_block_rows(const Blocks op, const View view, const Format& in, Rect region,
                                      const JpegBlocks::PutRow& put_row) {
  const jpeg::McuGrid mcu = op.grid(in);
  const Rect mcus = mcu.covering(region);
  typename Blocks::Quantiser quantisers[2][jpeg::kBlockSize];
  for (int i = 0; i < jpeg::kBlockSize; ++i) {
    for (int kind = 0; kind < 2; ++kind)
      quantisers[kind][i] = Blocks::Quantiser::at(i, kind == 1, op.quality);
  }
  const std::ptrdiff_t pitch = std::ptrdiff_t{mcus.width} * mcu.width();
  std::vector<std::uint32_t> strip(pitch * mcu.height());
  for (int mcu_y = mcus.y; mcu_y < bottom(mcus); ++mcu_y) {
    stop_if_dropped();
    const Rect covered{mcus.x * mcu.width(), mcu_y * mcu.height(), static_cast<int>(pitch), mcu.height()};
    const auto place = [&](int x, int y) { return strip.data() + (y - covered.y) * pitch + (x - covered.x); };
    for (int mcu_x = mcus.x; mcu_x < right(mcus); ++mcu_x) {
      jpeg::SampleBlock blocks[jpeg::McuGrid::kMostBlocks];
      for (int i = 0; i < jpeg::kBlockSize; ++i) Blocks::read_cell(view, mcu, {mcu_x, mcu_y, i}, blocks);
      for (int i = 0; i < mcu.blocks(); ++i)
        Blocks::round_trip(blocks[i], quantisers[i < mcu.luma_blocks() ? 0 : 1]);
      for (int i = 0; i < jpeg::kBlockSize; ++i)
        Blocks::for_each_pixel(mcu, {mcu_x, mcu_y, i}, blocks, [&](int x, int y, std::uint32_t bytes) {
          *place(x, y) = Blocks::finished(mcu, bytes);
        });
    }
    const Rect rows = intersection(covered, region);
    for (int y = rows.y; y < bottom(rows); ++y)
      put_row(y, {place(rows.x, y), static_cast<std::size_t>(rows.width)});
  }
}

}  // namespace

void JpegBlocks::make_rows(const View& input, const Format& in, Rect region, const PutRow& put_row) const {
  make_block_rows(*this, input, in, region, put_row);
}

void JpegDistortion::make_rows(const View& input, const Format& in, Rect region,
                               const PutRow& put_row) const {
  make_block_rows(*this, input, in, region, put_row);
}

}  // namespace headrace::ops
