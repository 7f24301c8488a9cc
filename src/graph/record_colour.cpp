#include "graph/record_colour.hpp"

#include <cmath>

#include "graph/node.hpp"

namespace headrace {
namespace {

// The lowest byte value that is not below `threshold`.
int first_level_from(double threshold) {
  return static_cast<int>(std::ceil(std::fmax(std::fmin(threshold, 256), 0)));
}

// The radius at which three box blurs have this standard deviation, in Pillow's float32 steps.
float box_radius(double sigma) {
  const float variance = static_cast<float>(sigma) * static_cast<float>(sigma) / 3;
  const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1));
  const auto whole_part = static_cast<float>(std::floor((length - 1.0) / 2));
  const float above = (2 * whole_part + 1) * (whole_part * (whole_part + 1) - 3 * variance);
  return whole_part + above / (6 * (variance - (whole_part + 1) * (whole_part + 1)));
}

}  // namespace

Image adjust_brightness(const Image& image, double factor) {
  return record(image, ops::Brightness{{}, static_cast<float>(factor)});
}

Image adjust_contrast(const Image& image, double factor) {
  return look_up(image, record(image, ops::ContrastLevels{{}, static_cast<float>(factor)}));
}

Image adjust_saturation(const Image& image, double factor) {
  return record(image, ops::Saturation{{}, static_cast<float>(factor)});
}
Image adjust_sharpness(const Image& image, double factor) {
  return record(image, ops::Sharpness{{}, static_cast<float>(factor)});
}
Image shift_hue(const Image& image, int shift) { return record(image, ops::Hue{{}, shift & 255}); }

Image invert(const Image& image) { return solarize(image, 0); }

Image posterize(const Image& image, int bits) {
  if (bits < 0 || bits > 8) refuse("posterize: bits is {}, but must be 0 to 8", bits);
  return record(image, ops::Tone{{}, (0xFF00 >> bits) & 255});
}

Image solarize(const Image& image, double threshold) {
  return record(image, ops::Tone{{}, 255, first_level_from(threshold)});
}
Image autocontrast(const Image& image) { return look_up(image, record(image, ops::AutocontrastLevels{})); }
Image equalize(const Image& image) { return look_up(image, record(image, ops::EqualizeLevels{})); }
Image look_up(const Image& image, const Image& table) { return record(image, ops::LookUp{}, table); }

Image permute_channels(const Image& image, std::span<const int> order) {
  ops::Permute op{{}, node_of(image).format.with_channels(std::ssize(order)).with(Form::Picture).mode};
  std::copy(order.begin(), order.end(), op.order);
  return record(image, op);
}

Image box_blur(const Image& image, double radius_x, double radius_y, int passes) {
  Image blurred = image;
  for (const int vertical : {0, 1}) {
    const auto radius = static_cast<float>(vertical != 0 ? radius_y : radius_x);
    for (int pass = 0; pass < passes && radius != 0; ++pass)
      blurred = record(blurred, ops::BoxPass{{}, vertical, radius});
  }
  return blurred;
}

Image box_gaussian_blur(const Image& image, double sigma_x, double sigma_y) {
  return box_blur(image, box_radius(sigma_x), box_radius(sigma_y), 3);
}

Image gaussian_blur(const Image& image, Size kernel, double sigma_x, double sigma_y) {
  const auto pass = [](int vertical, int size, double sigma, DType dtype) {
    if (size < 1 || size % 2 == 0)
      refuse("GaussianBlur: the kernel's size is {}, but must be odd and positive", size);
    if (!(sigma > 0)) refuse("GaussianBlur: sigma is {}, but must be positive", sigma);
    return ops::GaussianPass{
        {}, vertical, size / 2, static_cast<float>(std::exp(-0.5 / (sigma * sigma))), dtype};
  };
  return record(record(image, pass(0, kernel.width, sigma_x, DType::Float32)),
                pass(1, kernel.height, sigma_y, image.dtype()));
}

Image erase(const Image& image, Rect rect, const std::array<float, 4>& fill) {
  return record(
      image, ops::Erase{{}, intersection(rect, whole(image.size())), {fill[0], fill[1], fill[2], fill[3]}});
}

Image erase_with_noise(const Image& image, Rect rect, std::uint64_t seed) {
  return record(image, ops::Erase{{}, intersection(rect, whole(image.size())), {}, 1, seed});
}

Image add_noise(const Image& image, double mean, double sigma, bool clip, std::uint64_t seed) {
  return record(image,
                ops::Noise{{}, static_cast<float>(mean), static_cast<float>(sigma), clip ? 1 : 0, seed});
}

Image mix(const Image& image, const Image& other, double weight) {
  return record(image, ops::Mix{{}, static_cast<float>(weight), static_cast<float>(1 - weight)}, other);
}

}  // namespace headrace
