#include "transforms/colour.hpp"

#include <algorithm>
#include <optional>

#include "core/errors.hpp"
#include "graph/record_colour.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {

Image adjusted(const Image& image, Adjustment adjustment, double amount) {
  switch (adjustment) {
    case Adjustment::Brightness: return adjust_brightness(image, amount);
    case Adjustment::Contrast: return adjust_contrast(image, amount);
    case Adjustment::Saturation: return adjust_saturation(image, amount);
    case Adjustment::Sharpness: return adjust_sharpness(image, amount);
    case Adjustment::Hue: return shift_hue(image, static_cast<int>(amount * 255));
    case Adjustment::Invert: return invert(image);
    case Adjustment::Posterize: return posterize(image, static_cast<int>(amount));
    case Adjustment::Solarize: return solarize(image, amount);
    case Adjustment::Autocontrast: return autocontrast(image);
    default: return equalize(image);
  }
}

Item adjusted(const Item& item, Adjustment adjustment, double amount) {
  if (!item.is_image()) return item;
  const auto [width, height] = item.size();
  const bool is_grey = item.image.channels() == 1;
  if (adjustment == Adjustment::Hue && is_grey) return item;
  const bool is_idle = (adjustment == Adjustment::Saturation && is_grey) ||
                       (adjustment == Adjustment::Posterize && amount == 8) ||
                       (adjustment == Adjustment::Sharpness && std::min(width, height) <= 2);
  return is_idle && item.role() != Role::Picture ? item : item.with(adjusted(item.image, adjustment, amount));
}

void require_pixels(std::string_view transform, const Sample& sample, Pixels pixels) {
  for (const Item& item : sample.items) {
    if (!item.is_image() || is_stand_in(item.image)) continue;
    const Mode mode = item.image.mode();
    const bool bytes = item.image.dtype() == DType::UInt8;
    const bool alpha_is_fine = pixels == Pixels::WithAlpha && item.role() == Role::Picture;
    if (mode <= Mode::RGBA && (pixels == Pixels::Channels || (bytes && alpha_is_fine))) continue;
    if (bytes && mode <= Mode::RGB && item.image.channels() % 2 == 1) continue;
    refuse<Unrecordable>("{}: it is not recorded for {} images; {}", transform,
                         node_of(item.image).format.description(),
                         bytes ? "convert them to RGB or L first" : "put it before ToTensor or ToDtype");
  }
}

void require_policy_input(std::string_view transform, const Sample& sample) {
  for (const Item& item : sample.items) {
    if (!item.is_image() && item.role() != Role::Label)
      refuse<WrongType>("{}: it takes no boxes, masks or keypoints; pass the image alone", transform);
  }
  require_pixels(transform, sample, Pixels::Plain);
}

int shared_channels(std::string_view transform, const Sample& sample) {
  std::optional<int> shared;
  for (const Item& item : sample.items) {
    if (!item.is_image() || is_stand_in(item.image)) continue;
    const int channels = item.image.channels();
    if (shared && channels != *shared) {
      refuse(
          "{}: the sample holds images of {} and {} channels, which cannot share a draw; convert them first",
          transform, *shared, channels);
    }
    shared = channels;
  }
  return shared.value_or(channels_of(Mode::RGB));
}

}  // namespace headrace::transforms
