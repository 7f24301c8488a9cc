#include "codecs/jpeg/sample_rows.hpp"

#include <algorithm>
#include <bit>

#include "codecs/jpeg/vectors.hpp"
#include "core/rect.hpp"

namespace headrace::jpeg {
namespace {

// Room on each side of a row, for the neighbours of its ends.
constexpr int kRowMargin = 8;

}  // namespace

bool SampleRows::can_upsample(const Header& header) {
  for (int c = 0; c < header.component_count; ++c) {
    const Samples samples = samples_under(header, c, whole(header.size));
    if (samples.smooth ? samples.ratio_x != 2 : samples.ratio_x * samples.ratio_y != 1) return false;
  }
  return true;
}

SampleRows::SampleRows(const Header& header, Rect region)
    : header_(header), region_(region), next_y_(region.y) {
  for (int c = 0; c < header.component_count; ++c) {
    const Component& component = header.components[c];
    planes_[c].samples = samples_under(header, c, region);
    const Rect blocks = blocks_of(planes_[c].samples);
    mcus_ = bounding(mcus_, from_edges(blocks.x / component.across, blocks.y / component.down,
                                       divide_up<int>(right(blocks), component.across),
                                       divide_up<int>(bottom(blocks), component.down)));
  }
  pitch_ = mcus_.width * header.mcu_size().width + 2 * kRowMargin;
  // The first rows are for full_row(), one for each component.
  std::ptrdiff_t rows = header.component_count;
  for (int c = 0; c < header.component_count; ++c) {
    const Component& component = header.components[c];
    planes_[c].origin = rows * pitch_ + kRowMargin - mcus_.x * component.across * kBlockSide;
    planes_[c].row_mask = static_cast<int>(std::bit_ceil(2U * component.down * kBlockSide)) - 1;
    rows += planes_[c].row_mask + 1;
  }
  memory_.resize(rows * pitch_);
}

void SampleRows::write_pixels(int mcu_row, const View& out) {
  // The last row of pixels may need the first samples of the next MCUs.
  const int end =
      mcu_row + 1 == bottom(mcus_) ? bottom(region_) : (mcu_row + 1) * header_.mcu_size().height - 1;
  for (; next_y_ < std::min(end, bottom(region_)); ++next_y_) {
    const std::uint8_t* rows[3];
    for (int c = 0; c < 3; ++c) rows[c] = c < header_.component_count ? full_row(c, next_y_) : rows[0];
    join_rows(rows, header_.ycc, region_.width, pointer_to<std::uint32_t>(out.at(region_.x, next_y_)));
  }
}

// A sample for each pixel of a row of the region.
const std::uint8_t* SampleRows::full_row(int component, int y) {
  const Samples& samples = planes_[component].samples;
  if (!samples.smooth) return at(component, region_.x, y);
  const int first = region_.x / 2;
  const int count = divide_up(right(region_), 2) - first;
  const auto with_neighbours = [&](int row) {
    std::uint8_t* start = at(component, first, clamped(row, samples.first_y, samples.last_y));
    start[-1] = start[samples.column(first - 1) - first];
    start[count] = start[samples.column(first + count) - first];
    return start;
  };
  const bool tall = samples.ratio_y == 2;
  const std::uint8_t* near = with_neighbours(y / samples.ratio_y);
  std::uint8_t* wide = memory_.data() + component * pitch_;
  widen_row(near, tall ? with_neighbours(y / 2 + (y % 2 != 0 ? 1 : -1)) : near, tall, count, wide);
  return wide + region_.x % 2;
}

}  // namespace headrace::jpeg
