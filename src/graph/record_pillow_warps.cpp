// Pillow's rotate and transform, as recorded operations.
#include <charconv>
#include <numbers>

#include "graph/record_filtered.hpp"
#include "graph/record_torch.hpp"

namespace headrace {
namespace {

bool is_whole_shift(const std::array<double, 6>& m) {
  const auto is_whole = [](double value) {
    return std::abs(value) <= kMaxCoordinate && value == std::floor(value);
  };
  return m[0] == 1 && m[1] == 0 && is_whole(m[2]) && m[3] == 0 && m[4] == 1 && is_whole(m[5]);
}

template <class Warp, std::size_t Count>
Image record_warp(const Image& image, Size size, const std::array<double, Count>& inverse, Resampling filter,
                  Colour fill) {
  Warp op{{}, size};
  warp_margin(Warp::name, filter);
  op.filter = filter_for(image, filter);
  if (image.mode() == Mode::Bilevel && fill[0] != 0) fill[0] = 255;
  std::copy(inverse.begin(), inverse.end(), op.inverse);
  std::copy(fill.begin(), fill.end(), op.fill);
  if constexpr (std::is_same_v<Warp, ops::Affine>) {
    if (op.filter == Resampling::Nearest && is_whole_shift(inverse)) {
      check_size(Warp::name, size);
      const Rect rect{static_cast<int>(inverse[2]), static_cast<int>(inverse[5]), size.width, size.height};
      return crop_padded(image, rect, Border::Constant, fill);
    }
    // For this mode Pillow works each position out afresh, as it does for a perspective.
    if (image.mode() == Mode::I16) {
      const auto [a, b, c, d, e, f] = inverse;
      return image.perspective(size, {a, b, c, d, e, f, 0, 0}, filter, fill);
    }
    op.prepare();
  }
  return op.filter == Resampling::Nearest ? record(image, op) : record_premultiplied(image, op);
}

// Python's round(value, 15), which makes the sines of right angles exactly 0, 1 or -1.
double to_15_decimals(double value) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 15).ptr;
  std::from_chars(text.data(), end, value);
  return value;
}

}  // namespace

Image Image::affine(Size size, const std::array<double, 6>& inverse, Resampling filter,
                    const Colour& fill) const {
  return record_warp<ops::Affine>(*this, size, inverse, filter, fill);
}

Image Image::perspective(Size size, const std::array<double, 8>& inverse, Resampling filter,
                         const Colour& fill) const {
  return record_warp<ops::Perspective>(*this, size, inverse, filter, fill);
}

Image Image::rotate(double degrees, const RotateOptions& options) const {
  if (!std::isfinite(degrees)) refuse("rotate: the angle is {}, but must be finite", degrees);
  degrees = std::fmod(degrees, 360);
  if (degrees < 0) degrees += 360;
  Size out = size();
  if (!options.center && options.translate == std::array<double, 2>{}) {
    if (degrees == 0) return *this;
    if (degrees == 180) return transpose(Transpose::Rotate180);
    if ((degrees == 90 || degrees == 270) && (options.expand || out.width == out.height))
      return transpose(degrees == 90 ? Transpose::Rotate90 : Transpose::Rotate270);
  }

  const double width = out.width;
  const double height = out.height;
  const double radians = -degrees * (std::numbers::pi / 180);
  const double cosine = to_15_decimals(std::cos(radians));
  const double sine = to_15_decimals(std::sin(radians));
  std::array<double, 2> shift = {};
  const auto source_of = [&](double x, double y) {
    return std::array{cosine * x + sine * y + shift[0], -sine * x + cosine * y + shift[1]};
  };
  const std::array<double, 2> center = options.center.value_or(std::array{width / 2, height / 2});
  shift = source_of(-center[0] - options.translate[0], -center[1] - options.translate[1]);
  shift = {shift[0] + center[0], shift[1] + center[1]};
  if (options.expand) {
    const auto extent = [&](std::size_t axis) {
      const auto [low, high] = std::minmax({source_of(0, 0)[axis], source_of(width, 0)[axis],
                                            source_of(0, height)[axis], source_of(width, height)[axis]});
      return static_cast<int>(std::fmin(std::ceil(high) - std::floor(low), INT32_MAX));
    };
    out = {extent(0), extent(1)};
    shift = source_of((width - out.width) / 2, (height - out.height) / 2);
  }
  return affine(out, {cosine, sine, shift[0], -sine, cosine, shift[1]}, options.filter, options.fill);
}

}  // namespace headrace
