#include "graph/record_cvcuda_colour.hpp"

#include <algorithm>

#include "graph/node.hpp"

namespace headrace {

Image scale_and_shift(const Image& image, std::array<float, 4> scale, std::array<float, 4> offset, DType to,
                      Rounding rounding) {
  ops::ScaleShift op{{}, {}, {}, to, rounding};
  std::copy(scale.begin(), scale.end(), op.scale);
  std::copy(offset.begin(), offset.end(), op.offset);
  const bool keeps = scale == std::array<float, 4>{1, 1, 1, 1} && offset == std::array<float, 4>{};
  return keeps && to == image.dtype() ? image : record(image, op);
}

Image combine_channels(const Image& image, std::span<const std::vector<float>> rows, DType to) {
  ops::Linear op{{}, {}, mode_with_channels(std::ssize(rows)), to};
  float* target = op.rows;
  for (const std::vector<float>& row : rows) {
    if (std::ssize(row) != image.channels() + 1) {
      refuse("a row of the colour matrix has {} values, but an image of {} channel(s) needs {}", row.size(),
             image.channels(), image.channels() + 1);
    }
    std::copy(row.begin(), row.end() - 1, target);
    target[kMaxChannels] = row.back();
    target += ops::Linear::kRow;
  }
  return record(image, op);
}

}  // namespace headrace
