#include "ops/format.hpp"

#include <array>

#include "core/errors.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace {

constexpr std::array<std::string_view, 8> kModes = {"L", "LA", "RGB", "RGBA", "CMYK", "P", "1", "I;16"};
constexpr std::array<std::string_view, 3> kForms = {"picture", "tensor", "tv_image"};

// Grey is the one mode that Pillow names by its type.
Format labelled(Format format) {
  if (format.form != Form::Picture) format.mode = Mode::None;
  if (format.mode == Mode::L || format.mode == Mode::I16)
    format.mode = format.dtype == DType::UInt16 ? Mode::I16 : Mode::L;
  return format;
}

}  // namespace

Format Format::with(Mode other) const {
  name_in(kModes, other, "mode");
  return labelled({size, other, dtype, form, static_cast<std::int16_t>(channels_of(other)), wide, carried});
}

Format Format::with(DType other) const {
  if (!is_pixel_type(other)) refuse("images are not computed in {}", name_of(other));
  const bool stays_wide = wide && (other == DType::Int32 || other == DType::Int64);
  return labelled({size, mode, other, form, channel_count, stays_wide || other == DType::UInt16});
}

Format Format::with(Form other) const {
  const Mode label = mode == Mode::None ? mode_with_channels(channel_count) : mode;
  return labelled({size, label, dtype, other, channel_count, wide, carried});
}

Format Format::with_channels(std::int64_t count) const {
  return count == channel_count ? *this : with(mode_with_channels(count));
}

std::string Format::description() const {
  return mode == Mode::None ? fmt::format("{}-channel {}", channel_count, name_of(element_type()))
                            : fmt::format("{} {}", name_of(element_type()), name_of(mode));
}

std::span<const std::string_view> mode_names() { return kModes; }
std::string_view name_of(Mode mode) { return mode == Mode::None ? "" : name_in(kModes, mode, "mode"); }
std::string_view name_of(Form form) { return name_in(kForms, form, "form"); }
Form form_named(std::string_view name) { return named<Form>(kForms, name, "form"); }

Mode mode_with_channels(std::int64_t channels) {
  if (channels < 1 || channels > 4)
    refuse("an image has 1 to 4 channels, but these pixels have {}", channels);
  return static_cast<Mode>(channels - 1);
}

void check_size(std::string_view operation, Size size) {
  if (std::min(size.width, size.height) < 0 || std::max(size.width, size.height) > kMaxCoordinate) {
    refuse("{}: the size is {}x{}, but each side must be 0 to {}", operation, size.width, size.height,
           kMaxCoordinate);
  }
  const std::int64_t limit = get(Setting::MaxPixels);
  if (std::int64_t{size.width} * size.height > limit) {
    refuse("{}: {}x{} is more than {} pixels; raise settings.max_pixels to allow it", operation, size.width,
           size.height, limit);
  }
}

void check_resize(Size size) {
  if (size.width < 1 || size.height < 1)
    refuse("resize: the size is {}x{}, but each side must be at least 1", size.width, size.height);
}

}  // namespace headrace
