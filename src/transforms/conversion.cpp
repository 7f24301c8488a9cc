// Transforms that make tensors, and change their type and range.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "core/dtype.hpp"
#include "core/errors.hpp"
#include "graph/record_torch.hpp"
#include "transforms/per_role.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

Item unscaled_tensor(std::string_view transform, const Item& item, Form form) {
  if (item.role() == Role::Picture && item.image.mode() == Mode::Bilevel) {
    refuse<Unrecordable>(
        "{}: an image of mode 1 makes a tensor of bool, which is not recorded; convert it to L first",
        transform);
  }
  return item.view(as_form(item.image, form));
}

}  // namespace

Transform to_tensor() {
  return for_each_item([](const Item& item) -> Item {
    static constexpr std::array kZero{0.0F};
    static constexpr std::array kFull{255.0F};
    if (item.role() != Role::Picture) return item;
    Image tensor = as_form(item.image, Form::Tensor);
    if (tensor.dtype() != DType::UInt8) return {std::move(tensor)};
    return {headrace::normalize(cast(tensor, DType::Float32), kZero, kFull)};
  });
}

Transform pil_to_tensor() {
  return for_each_item([](const Item& item) {
    return item.role() == Role::Picture ? unscaled_tensor("PILToTensor", item, Form::Tensor) : item;
  });
}

Transform to_image() {
  return for_each_item([](const Item& item) {
    return item.role() == Role::TvImage || !item.is_image() ? item
                                                            : unscaled_tensor("ToImage", item, Form::TvImage);
  });
}

Transform to_pure_tensor() {
  return for_each_item([](const Item& item) {
    if (item.is_image())
      return item.role() == Role::TvImage ? item.view(as_form(item.image, Form::Tensor)) : item;
    Item label = item.view(item.image);
    label.target = Role::Label;
    label.coordinates = item.coordinates;
    return label;
  });
}

Transform to_dtype(DType dtype, bool scale) {
  return for_each_item([=](const Item& item) -> Item {
    const DType from = item.image.dtype();
    if (!item.is_image() || item.role() == Role::Picture || from == dtype) return item;
    const bool widens = is_float(dtype) || from == DType::UInt8;
    const bool keeps_values = !scale || (is_float(from) && is_float(dtype));
    if (widens && keeps_values) return {cast(item.image, dtype)};
    if (from == DType::UInt8 && is_float(dtype)) {
      return {multiply(cast(item.image, dtype), static_cast<float>(1.0 / 255))};
    }
    throw Unrecordable(
        "ToDtype: only uint8 is recorded as becoming another integer type, or as scaled, and then only to a "
        "float type; convert the tensor after stacking it");
  });
}

Transform cast_targets(DType dtype) {
  return for_each_item([=](const Item& item) {
    if (item.coordinates ? item.coordinates->dtype == name_of(dtype) : item.image.dtype() == dtype)
      return item;
    if (item.coordinates)
      return item.edited([&](Coordinates& coordinates) { coordinates.cast(name_of(dtype)); });
    if (is_float(item.image.dtype()) && !is_float(dtype))
      throw Unrecordable(
          "ToDtype: a mask of floats is not recorded as becoming integers; start from integers");
    return item.with(cast(item.image, dtype));
  });
}

Transform normalize(std::vector<float> mean, std::vector<float> deviation) {
  if (mean.empty() || deviation.empty()) {
    refuse("Normalize: mean has {} values and std has {}; give one value, or one per channel", mean.size(),
           deviation.size());
  }
  if (std::ranges::count(deviation, 0.0F) != 0)
    refuse("Normalize: std holds 0, and the image is divided by it");
  return for_each_item([mean = std::move(mean), deviation = std::move(deviation)](const Item& item) -> Item {
    if (!item.is_image()) return item;
    if (item.role() == Role::Picture) {
      throw WrongType(
          "Normalize: got a picture (a Pillow image) but needs a float tensor; put ToTensor before it");
    }
    if (!is_float(item.image.dtype())) {
      throw WrongType(
          "Normalize: got a tensor of integers but needs floats; put ToDtype(float32, scale=True) before it");
    }
    const auto channels = static_cast<std::size_t>(item.image.channels());
    for (const std::size_t count : {mean.size(), deviation.size()}) {
      if (count == 1 || count == channels) continue;
      const std::string message = fmt::format(
          "Normalize: mean or std has {} values but the image has {} channels; give one value or one per "
          "channel, or convert the image, for example with open_rgb",
          count, channels);
      // torchvision broadcasts a single channel.
      if (channels == 1) throw Unrecordable(message);
      throw std::invalid_argument(message);
    }
    return {headrace::normalize(item.image, mean, deviation)};
  });
}

}  // namespace headrace::transforms
