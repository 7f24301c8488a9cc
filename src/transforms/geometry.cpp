#include "transforms/geometry.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/errors.hpp"
#include "graph/record_torch.hpp"
#include "transforms/lengths.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

std::pair<Border, std::string_view> border_of(PaddingMode mode) {
  switch (mode) {
    case PaddingMode::Edge: return {Border::Edge, "edge"};
    case PaddingMode::Reflect: return {Border::Reflect, "reflect"};
    case PaddingMode::Symmetric: return {Border::Symmetric, "symmetric"};
    default: return {Border::Constant, "constant"};
  }
}

/// For floats torch has two bilinear kernels. Ours is the one that it takes for RGB on one thread; the bits
/// of the other change between its versions.
bool resizes_as_in_torch(const Image& image) {
  return is_float(image.dtype()) ? image.channels() == 3 : image.dtype() == DType::UInt8;
}

}  // namespace

Colour fill_values(std::string_view transform, const Item& item, const Fill& fill) {
  const Image& image = item.image;
  const auto channels = static_cast<std::size_t>(image.channels());
  if (fill.size() > 1 && !item.is_image()) {
    refuse(
        "{}: fill has {} values but a mask takes one; give it by type, as in {{Mask: 255, \"others\": "
        "colour}}",
        transform, fill.size());
  }
  if (fill.size() > 1 && fill.size() != channels) {
    refuse("{}: fill has {} values but the image has {} channels; give one value, or one per channel",
           transform, fill.size(), channels);
  }
  Colour values{};
  for (std::size_t channel = 0; channel < channels && !fill.empty(); ++channel) {
    float value = fill[fill.size() == 1 ? 0 : channel];
    if (image.dtype() == DType::UInt8 && item.follows_pillow())
      value = std::clamp(std::trunc(value), 0.0F, 255.0F);
    if (!is_float(image.dtype()) && !(value >= 0 && value <= 255)) {
      refuse<Unrecordable>("{}: fill is {}, but integers are recorded only from 0 to 255", transform, value);
    }
    if (image.mode() == Mode::Bilevel && value != 0) value = 255;
    values.at(channel) = value;
  }
  return values;
}

void require_fill(std::string_view transform, const Sample& sample, const PerRole<Fill>& fill) {
  for (const Item& item : sample.items) {
    if (item.has_pixels()) fill_values(transform, item, fill[item.role()]);
  }
}

Item cropped(const Item& item, Rect rect) {
  if (item.coordinates) return item.edited([&](Coordinates& coordinates) { coordinates.crop(rect); });
  Image pixels = item.image.crop(rect);
  return lies_in(rect, item.size()) ? item.view(std::move(pixels), rect.x, rect.y)
                                    : item.with(std::move(pixels));
}

Item padded(std::string_view transform, const Item& item, const Sides& sides, PaddingMode mode,
            const Fill& fill, std::optional<Rect> part) {
  const auto [left, top, right, bottom] = sides;
  const auto [width, height] = item.size();
  const Size size{left + width + right, top + height + bottom};
  if (size.width < 1 || size.height < 1) {
    refuse("{}: the padding leaves {}x{} of an image of {}x{}; cut less", transform, size.width, size.height,
           width, height);
  }
  const auto [border, mode_name] = border_of(mode);
  Rect rect = part.value_or(whole(size));
  if (item.coordinates) {
    return item.edited([&, name = mode_name](Coordinates& coordinates) {
      if (!part || sides != Sides{}) coordinates.pad(transform, sides, name, fill);
      if (rect != whole(size)) coordinates.crop(rect);
    });
  }
  const auto cut = [](int side) { return std::max(0, -side); };
  const Rect kept{cut(left), cut(top), width - cut(left) - cut(right), height - cut(top) - cut(bottom)};
  rect.x -= std::max(0, left);
  rect.y -= std::max(0, top);
  const Colour values = mode == PaddingMode::Constant ? fill_values(transform, item, fill) : Colour{};
  return item.with(crop_padded(item.image.crop(kept), rect, border, values));
}

Item resized(std::string_view transform, const Item& item, Size size, Interpolation interpolation) {
  if (size == item.size()) return item;
  if (item.coordinates) return item.edited([&](Coordinates& coordinates) { coordinates.resize(size); });
  const Role role = item.role();
  if (role == Role::Mask) return item.with(item.image.resize(size, Resampling::Nearest));
  if (role == Role::TvMask) return item.with(resize_like_torch_nearest(item.image, size, false));
  const Resampling filter = interpolation.filter;
  if (interpolation.antialias || role == Role::Picture ||
      (filter != Resampling::Bilinear && filter != Resampling::Bicubic))
    return {item.image.resize(size, filter)};
  if (filter == Resampling::Bicubic || !resizes_as_in_torch(item.image)) {
    refuse<Unrecordable>(
        "{}: antialias=False is recorded only for bilinear, on uint8 or on floats with 3 channels; use "
        "antialias=True",
        transform);
  }
  return {resize_without_antialias(item.image, size)};
}

Item resized_by_edges(std::string_view transform, const Item& item, std::optional<int> length,
                      std::optional<int> max_length, Interpolation interpolation) {
  const auto [width, height] = item.size();
  int shorter = std::min(width, height);
  int longer = std::max(width, height);
  if (length) {
    longer = truncated(static_cast<double>(*length) * longer / shorter);
    shorter = *length;
  }
  if (max_length && (!length || longer > *max_length)) {
    shorter = truncated(static_cast<double>(*max_length) * shorter / longer);
    longer = *max_length;
  }
  if (shorter < 1) {
    refuse("{}: an image of {}x{} is less than a pixel thick at a length of {}; raise max_size", transform,
           width, height, longer);
  }
  return resized(transform, item, width <= height ? Size{shorter, longer} : Size{longer, shorter},
                 interpolation);
}

Item flipped(const Item& item, bool horizontally) {
  if (item.coordinates) return item.edited([&](Coordinates& coordinates) { coordinates.flip(horizontally); });
  return item.with(item.image.transpose(horizontally ? Transpose::FlipLeftRight : Transpose::FlipTopBottom));
}

}  // namespace headrace::transforms
