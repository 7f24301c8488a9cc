// What is known of an image without its pixels.
#pragma once

#include <string_view>

#include "core/dtype.hpp"
#include "headrace/image.hpp"

namespace headrace {

/// What an image stands for in Python: a Pillow image, a CHW tensor, or torchvision's `tv_tensors.Image`.
/// Only a picture's mode gives its channels a meaning.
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
  Mode mode = Mode::RGB;
  DType dtype = DType::UInt8;
  Form form = Form::Picture;

  HR_SHARED int channels() const { return channels_of(mode); }
  HR_SHARED bool is_float() const { return headrace::is_float(dtype); }

  Format with(Size other) const { return {other, mode, dtype, form}; }
  Format with(Mode other) const { return {size, other, dtype, form}; }
  Format with(DType other) const { return {size, mode, other, form}; }
};

std::span<const std::string_view> mode_names();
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
