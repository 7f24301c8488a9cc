// Transforms that take detail away: blur and noise.
#include <cmath>

#include "core/errors.hpp"
#include "graph/record_colour.hpp"
#include "transforms/checks.hpp"
#include "transforms/colour.hpp"
#include "transforms/distributions.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

constexpr std::string_view kBlur = "GaussianBlur";

void check_blur(Size kernel, Interval sigmas) {
  for (const int side : {kernel.width, kernel.height}) {
    if (side < 1 || side % 2 == 0)
      refuse("{}: kernel_size holds {}; it must be odd and positive", kBlur, side);
  }
  check_positive(kBlur, "sigma", sigmas);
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

}  // namespace

Transform blur_images(Size kernel, double sigma_x, double sigma_y) {
  check_blur(kernel, {sigma_x, sigma_y});
  return without_draw([=](Sample& sample) { blur(sample, kernel, sigma_x, sigma_y); });
}

Transform random_gaussian_blur(Size kernel, Interval sigma) {
  check_blur(kernel, sigma);
  check_bounds(kBlur, "sigma", sigma);
  return with_draw([=](Sample& sample, Random& random) {
    const double drawn = draw::uniform(random, sigma);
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

}  // namespace headrace::transforms
