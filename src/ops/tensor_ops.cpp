#include "ops/tensor_ops.hpp"

#include "ops/node.hpp"

namespace headrace {

Image crop_padded(const Image& image, Rect rect, Border border, const std::array<float, 4>& fill) {
  if (rect == whole(image.size())) return image;
  if (lies_in(rect, image.size())) return record(image, ops::Crop{{}, rect});
  return record(image, ops::Pad{{}, rect, border, {fill[0], fill[1], fill[2], fill[3]}});
}

Image resize_without_antialias(const Image& image, Size size) {
  const Size in = image.size();
  return record(image, ops::Resize{{},
                                   size,
                                   Resampling::Bilinear,
                                   {0, 0, static_cast<float>(in.width), static_cast<float>(in.height)},
                                   0});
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
    op.mean[c] = rounded_to(image.dtype(), mean[c % mean.size()]);
    op.deviation[c] = rounded_to(image.dtype(), deviation[c % deviation.size()]);
  }
  return record(image, op);
}

}  // namespace headrace
