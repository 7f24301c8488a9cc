// What is known of an image without its pixels.
#pragma once

#include <string>
#include <string_view>

#include "core/dtype.hpp"
#include "headrace/image.hpp"

namespace headrace {

/// What an image stands for in Python: a Pillow image, a CHW tensor, or torchvision's `tv_tensors.Image`.
/// An array counts as a tensor.
enum class Form : std::int32_t { Picture = 0, Tensor = 1, TvImage = 2 };

HR_SHARED int channels_of(Mode mode) {
  switch (mode) {
    case Mode::LA: return 2;
    case Mode::RGB: return 3;
    case Mode::RGBA:
    case Mode::CMYK: return 4;
    default: return 1;
  }
}

HR_SHARED bool has_alpha(Mode mode) { return mode == Mode::LA || mode == Mode::RGBA; }

struct Format {
  Size size;
  /// Pillow's label for the channels. It is None unless the form is Picture.
  Mode mode = Mode::RGB;
  DType dtype = DType::UInt8;
  Form form = Form::Picture;
  std::int16_t channel_count = static_cast<std::int16_t>(channels_of(mode));
  /// The values are integers up to 65535: uint16, or a larger type that was cast from it. Other integer
  /// images hold bytes, whatever type they are stored as.
  bool wide = dtype == DType::UInt16;
  /// Unless it is 0, the values are only the bits of this DType. See ops::Reinterpret.
  std::uint8_t carried = 0;

  /// The type that users see.
  HR_SHARED DType element_type() const { return carried != 0 ? static_cast<DType>(carried) : dtype; }
  HR_SHARED int channels() const { return channel_count; }
  HR_SHARED bool is_float() const { return headrace::is_float(dtype); }
  /// Whether its pixels use `Pixel::floats`.
  HR_SHARED bool in_floats() const { return wide || is_float(); }

  Format with(Size other) const { return {other, mode, dtype, form, channel_count, wide, carried}; }
  /// With the channels of a mode. Only a picture also takes the label.
  Format with(Mode other) const;
  Format with(DType other) const;
  /// A tensor loses its mode, and a picture gets the usual one for its channels.
  Format with(Form other) const;
  Format with_channels(std::int64_t count) const;

  /// For messages: "uint8 RGB", or "4-channel float32".
  std::string description() const;
};

std::span<const std::string_view> mode_names();
/// Empty for None.
std::string_view name_of(Mode mode);
std::string_view name_of(Form form);
Form form_named(std::string_view name);
/// L, LA, RGB or RGBA.
Mode mode_with_channels(std::int64_t channels);

/// Coordinates stay within this, so that sums of them cannot overflow.
constexpr int kMaxCoordinate = 1 << 28;

/// Refuses a size that is negative or past the limit on pixels.
void check_size(std::string_view operation, Size size);
/// Refuses to resize to a size that has no pixels.
void check_resize(Size size);

}  // namespace headrace
