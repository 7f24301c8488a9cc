#include "graph/record_cvcuda_colour.hpp"

#include <algorithm>

#include "graph/node.hpp"

namespace headrace {
namespace {

constexpr std::array<double, 4> kOnes{1, 1, 1, 1};

bool is_plain(DType dtype) { return dtype == DType::UInt8 || dtype == DType::Float32; }

}  // namespace

DType element_type(const Image& image) { return node_of(image).format.element_type(); }

Image from_bits(const Image& bits, DType dtype) {
  if (dtype == bits.dtype()) return bits;
  const Image carried = record(bits, ops::Reinterpret{{}, dtype});
  // Operations compute in float16, so it is not carried further.
  return dtype == DType::Float16 ? record(record(carried, ops::cvcuda::Convert{}), ops::Cast{{}, dtype})
                                 : carried;
}

Image scale_and_shift(const Image& image, std::array<double, 4> scale, std::array<double, 4> offset, DType to,
                      Rounding rounding) {
  const Format& in = node_of(image).format;
  if (scale == kOnes && offset == std::array<double, 4>{} && to == in.element_type()) return image;
  if (to == DType::Float16)
    return record(scale_and_shift(image, scale, offset, DType::Float32), ops::Cast{{}, to});
  const auto with = [&](auto op) {
    std::copy(scale.begin(), scale.end(), op.scale);
    std::copy(offset.begin(), offset.end(), op.offset);
    return record(image, op);
  };
  if (is_plain(to) && in.carried == 0 && !in.wide) return with(ops::ScaleShift{{}, {}, {}, to, rounding});
  return with(ops::cvcuda::Convert{{}, {}, {}, to, rounding});
}

Image converted(const Image& image, DType to) { return scale_and_shift(image, kOnes, {}, to); }

Image as_plain_type(const Image& image) {
  return is_plain(element_type(image)) ? image : converted(image, DType::Float32);
}

Image combine_channels(const Image& image, std::span<const std::vector<float>> rows, DType to) {
  ops::Linear op{{}, {}, mode_with_channels(std::ssize(rows)), is_plain(to) ? to : DType::Float32};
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
  return converted(record(as_plain_type(image), op), to);
}

}  // namespace headrace
