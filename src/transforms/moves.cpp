#include "transforms/moves.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/errors.hpp"
#include "ops/tensor_ops.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

Border border_of(PaddingMode mode) {
  switch (mode) {
    case PaddingMode::Edge: return Border::Edge;
    case PaddingMode::Reflect: return Border::Reflect;
    case PaddingMode::Symmetric: return Border::Symmetric;
    default: return Border::Constant;
  }
}

/// The fill for each channel, as the image stores it.
std::array<float, 4> fill_values(std::string_view transform, const Image& image, const Fill& fill) {
  const auto channels = static_cast<std::size_t>(image.channels());
  if (fill.size() != 1 && fill.size() != channels) {
    refuse("{}: fill has {} values but the image has {} channels; give one value, or one per channel",
           transform, fill.size(), channels);
  }
  std::array<float, 4> values{};
  for (std::size_t channel = 0; channel < channels; ++channel) {
    float value = fill[fill.size() == 1 ? 0 : channel];
    if (image.dtype() == DType::UInt8) value = std::clamp(std::trunc(value), 0.0F, 255.0F);
    if (image.mode() == Mode::Bilevel && value != 0) value = 255;
    values.at(channel) = value;
  }
  return values;
}

}  // namespace

Item cropped(const Item& item, Rect rect) {
  const Size size = item.image.size();
  return rect == Rect{0, 0, size.width, size.height} ? item : Item{item.image.crop(rect)};
}

Item cropped(std::string_view transform, const Item& item, Rect rect, PaddingMode mode, const Fill& fill) {
  const auto values =
      mode == PaddingMode::Constant ? fill_values(transform, item.image, fill) : std::array<float, 4>{};
  const Size size = item.image.size();
  const bool inside =
      rect.x >= 0 && rect.y >= 0 && rect.x <= size.width - rect.width && rect.y <= size.height - rect.height;
  return inside ? cropped(item, rect) : Item{crop_padded(item.image, rect, border_of(mode), values)};
}

Item resized(std::string_view transform, const Item& item, Size size, Interpolation interpolation) {
  if (size == item.image.size()) return item;
  if (!interpolation.antialias && item.role() != Role::Picture) {
    if (interpolation.filter == Resampling::Bilinear) return {resize_without_antialias(item.image, size)};
    if (interpolation.filter == Resampling::Bicubic) {
      refuse<Unrecordable>(
          "{}: bicubic with antialias=False is not recorded for tensors; use bilinear, or antialias=True",
          transform);
    }
  }
  return {item.image.resize(size, interpolation.filter)};
}

Item transposed(const Item& item, Transpose method) { return {item.image.transpose(method)}; }

}  // namespace headrace::transforms
