#include "graph/record_torch.hpp"

#include "graph/node.hpp"

namespace headrace {
namespace {

Image record_grid_warp(const Image& image, Size size, std::span<const double> inverse, bool bilinear,
                       const std::optional<Colour>& fill) {
  using Filled = ops::GridSampling::Filled;
  ops::GridWarp op{
      {}, size, {}, inverse.size() == 8 ? 1 : 0, {bilinear ? 1 : 0, fill ? Filled::AsInV2 : Filled::No}};
  std::transform(inverse.begin(), inverse.end(), op.inverse,
                 [](double value) { return static_cast<float>(value); });
  if (fill) std::copy(fill->begin(), fill->end(), op.sampling.fill);
  return record(image, op);
}

// torch's weights are int16, with as many bits after the point as the largest leaves room for.
int int16_weight_bits(const Axis& axis, int outputs) {
  double largest = 0;
  for (int i = 0; i < outputs; ++i) {
    const Span span = axis.span(i);
    double sum = 0;
    double most = 0;
    for (int k = 0; k < span.count; ++k) {
      const double weight =
          filter_weight(axis.filter, (k + span.first - axis.centre(i) + 0.5) * (1 / axis.stretch));
      sum += weight;
      most = std::max(most, weight);
    }
    if (sum > 0) largest = std::max(largest, most / sum);
  }
  int bits = 1;
  while (bits < kWeightBits && 0.5 + largest * (2 << bits) < 1 << 15) ++bits;
  return bits;
}

}  // namespace

Image crop_padded(const Image& image, Rect rect, Border border, const std::array<float, 4>& fill) {
  if (rect == whole(image.size())) return image;
  if (lies_in(rect, image.size())) return record(image, ops::Crop{{}, rect});
  return record(image, ops::Pad{{}, rect, border, {fill[0], fill[1], fill[2], fill[3]}});
}

Image resize_without_antialias(const Image& image, Size size) {
  if (is_float(image.dtype())) return record(image, ops::ResizeBilinear{{}, size});
  ops::Resize op = ops::Resize::between(image.size(), size, Resampling::Bilinear);
  op.antialias = 0;
  return record(image, op);
}

Image resize_bytes_like_torch(const Image& image, Size size, Resampling filter) {
  const Format& in = node_of(image).format;
  ops::Resize op = ops::Resize::between(in.size, size, filter);
  op.output(in);
  for (const bool vertical : {false, true}) {
    if (op.changes(vertical, in))
      op.weight_bits[vertical ? 1 : 0] =
          int16_weight_bits(op.axis(vertical, in), vertical ? size.height : size.width);
  }
  return record(image, op);
}

Image resize_like_torch_nearest(const Image& image, Size size, bool exact) {
  return size == image.size() ? image : record(image, ops::ResizeNearest{{}, size, exact ? 1 : 0});
}

Image sample_grid_affine(const Image& image, Size size, const std::array<double, 6>& matrix, bool bilinear,
                         const std::optional<Colour>& fill) {
  return record_grid_warp(image, size, matrix, bilinear, fill);
}

Image sample_grid_perspective(const Image& image, const std::array<double, 8>& coefficients, bool bilinear,
                              const std::optional<Colour>& fill) {
  return record_grid_warp(image, image.size(), coefficients, bilinear, fill);
}

Image as_form(const Image& image, Form form) {
  return node_of(image).format.form == form ? image : record(image, ops::Relabel{{}, form});
}

Image cast(const Image& image, DType dtype) {
  return image.dtype() == dtype ? image : record(image, ops::Cast{{}, dtype});
}

Image multiply(const Image& image, float factor) { return record(image, ops::Multiply{{}, factor}); }

Image normalize(const Image& image, std::span<const float> mean, std::span<const float> deviation) {
  const auto channels = static_cast<std::size_t>(image.channels());
  for (const auto values : {mean, deviation}) {
    if (values.size() != 1 && values.size() != channels) {
      refuse(
          "Normalize: got the {} values ({}), but the image has {} channel(s); give one value for each, or "
          "convert the image",
          values.size(), listed(values), channels);
    }
  }
  ops::Normalize op;
  for (std::size_t c = 0; c < channels; ++c) {
    op.mean[c] = rounded_to(image.dtype(), mean[mean.size() == 1 ? 0 : c]);
    op.deviation[c] = rounded_to(image.dtype(), deviation[deviation.size() == 1 ? 0 : c]);
  }
  return record(image, op);
}

}  // namespace headrace
