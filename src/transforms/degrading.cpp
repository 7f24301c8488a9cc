// Transforms that take detail away: blur, noise and erasing.
#include <cmath>
#include <limits>

#include "core/errors.hpp"
#include "ops/colour_ops.hpp"
#include "transforms/distributions.hpp"
#include "transforms/erasing.hpp"
#include "transforms/lengths.hpp"
#include "transforms/step.hpp"
#include "transforms/tints.hpp"

namespace headrace::transforms {
namespace {

constexpr std::string_view kBlur = "GaussianBlur";
constexpr std::string_view kErasing = "RandomErasing";

void check_blur(Size kernel, Interval sigmas) {
  for (const int side : {kernel.width, kernel.height}) {
    if (side < 1 || side % 2 == 0)
      refuse("{}: kernel_size holds {}; it must be odd and positive", kBlur, side);
  }
  for (const double sigma : sigmas) {
    if (!(sigma > 0 && std::isfinite(sigma))) refuse("{}: sigma holds {}; it must be above 0", kBlur, sigma);
  }
}

void blur(Sample& sample, Size kernel, double sigma_x, double sigma_y) {
  require_pixels(kBlur, sample, Pixels::Channels);
  map_images(sample, [&](const Image& image) {
    // torchvision computes in the image's own float type.
    if (image.dtype() != DType::UInt8 && image.dtype() != DType::Float32)
      refuse<Unrecordable>("{}: it is not recorded for {}; put it before ToDtype", kBlur,
                           name_of(image.dtype()));
    return gaussian_blur(image, kernel, sigma_x, sigma_y);
  });
}

Image erased(std::string_view transform, const Image& image, Rect rect, const std::vector<float>& value) {
  const auto channels = static_cast<std::size_t>(image.channels());
  if (value.size() != 1 && value.size() != channels) {
    refuse("{}: got {} values but the image has {} channels; give one value, or one per channel", transform,
           value.size(), channels);
  }
  Colour fill{};
  for (std::size_t c = 0; c < channels; ++c) {
    const float given = value[c % value.size()];
    // torch wraps what does not fit a byte.
    fill.at(c) =
        image.dtype() == DType::UInt8 ? std::trunc(given) - 256 * std::floor(std::trunc(given) / 256) : given;
  }
  return erase(image, rect, fill);
}

}  // namespace

Transform blur_images(Size kernel, double sigma_x, double sigma_y) {
  check_blur(kernel, {sigma_x, sigma_y});
  return Step{[=](Sample& sample) { blur(sample, kernel, sigma_x, sigma_y); }}.finish();
}

Transform random_gaussian_blur(Size kernel, Interval sigma) {
  check_blur(kernel, sigma);
  draw::check_interval(kBlur, "sigma", sigma, {0, std::numeric_limits<double>::infinity()});
  return with_draw([=](Sample& sample, Random& random) {
    const double drawn = random.uniform(sigma[0], sigma[1]);
    sample.note(kBlur, {{"sigma", drawn}});
    blur(sample, kernel, drawn, drawn);
  });
}

Transform gaussian_noise(double mean, double sigma, bool clip) {
  if (!(sigma >= 0) || !std::isfinite(mean + sigma))
    refuse("GaussianNoise: mean is {} and sigma {}; they must be finite, and sigma 0 or more", mean, sigma);
  return with_draw([=](Sample& sample, Random& random) {
    map_images(sample, [&](const Image& image) {
      if (node_of(image).format.form == Form::Picture)
        refuse("GaussianNoise: got a picture (a Pillow image) but needs a tensor; put ToImage before it");
      if (image.dtype() != DType::UInt8 && !is_float(image.dtype()))
        refuse("GaussianNoise: the tensor is {}; it must be uint8 or of a float type",
               name_of(image.dtype()));
      return add_noise(image, mean, sigma, clip, random.bits());
    });
  });
}

std::optional<Rect> draw_patch(Random& random, Size size, Interval scale, Interval ratio) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = random.uniform(scale[0], scale[1]) * size.width * size.height;
    const double shape = draw::log_uniform(random, ratio);
    const double height = std::rint(std::sqrt(area * shape));
    const double width = std::rint(std::sqrt(area / shape));
    if (height >= size.height || width >= size.width) continue;
    Rect rect{0, 0, static_cast<int>(width), static_cast<int>(height)};
    rect.y = random.integer(0, size.height - rect.height);
    rect.x = random.integer(0, size.width - rect.width);
    return rect;
  }
  return std::nullopt;
}

void check_erasing(const RandomErasingOptions& options) {
  check_share(kErasing, "p", options.probability);
  draw::check_interval(kErasing, "scale", options.scale, {0, 1});
  for (const double ratio : options.ratio) {
    if (!(ratio > 0 && std::isfinite(ratio)))
      refuse("{}: ratio holds {}; it must be above 0", kErasing, ratio);
  }
}

Transform random_erasing(const RandomErasingOptions& options) {
  check_erasing(options);
  return with_draw([=](Sample& sample, Random& random) {
    require_pixels(kErasing, sample, Pixels::Channels);
    if (!random.chance(options.probability)) return;
    const std::optional<Rect> rect = draw_patch(random, sample.size(kErasing), options.scale, options.ratio);
    if (!rect) return;
    sample.note(kErasing, {{"i", rect->y}, {"j", rect->x}, {"h", rect->height}, {"w", rect->width}});
    const std::uint64_t seed = random.bits();
    map_images(sample, [&](const Image& image) {
      return options.value.empty() ? erase_with_noise(image, *rect, seed)
                                   : erased(kErasing, image, *rect, options.value);
    });
  });
}

Transform erase_images(Rect rect, std::vector<float> value) {
  return Step{[rect, value = std::move(value)](Sample& sample) {
           require_pixels("erase", sample, Pixels::Channels);
           map_images(sample, [&](const Image& image) { return erased("erase", image, rect, value); });
         }}
      .finish();
}

}  // namespace headrace::transforms
