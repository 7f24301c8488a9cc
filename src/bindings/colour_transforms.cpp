// The colour transforms of `_core.transforms`.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/transforms.hpp"
#include "headrace/transforms/colour.hpp"
#include "transforms/colour.hpp"

namespace headrace::bindings {

void bind_colour_transforms(nb::module_& module) {
  using transforms::Adjustment;
  using transforms::Interval;
  using Maybe = std::optional<Interval>;
  using WidthHeight = std::array<int, 2>;

  const auto maybe = nb::arg().none();
  module.def(
      "color_jitter",
      [](Maybe brightness, Maybe contrast, Maybe saturation, Maybe hue) {
        return transforms::color_jitter({brightness, contrast, saturation, hue});
      },
      maybe, maybe, maybe, maybe);
  module.def("random_photometric_distort",
             [](Interval brightness, Interval contrast, Interval saturation, Interval hue, double p) {
               return transforms::random_photometric_distort({brightness, contrast, saturation, hue, p});
             });
  module.def("grayscale", &transforms::grayscale);
  module.def("random_grayscale", &transforms::random_grayscale);
  module.def("to_rgb", &transforms::to_rgb);
  module.def("random_channel_permutation", &transforms::random_channel_permutation);
  module.def("random_invert", &transforms::random_invert);
  module.def("random_posterize", &transforms::random_posterize);
  module.def("random_solarize", &transforms::random_solarize);
  module.def("random_autocontrast", &transforms::random_autocontrast);
  module.def("random_equalize", &transforms::random_equalize);
  module.def("random_adjust_sharpness", &transforms::random_adjust_sharpness);
  module.def("random_gaussian_blur", [](WidthHeight kernel, Interval sigma) {
    return transforms::random_gaussian_blur({kernel[0], kernel[1]}, sigma);
  });
  module.def("gaussian_noise", &transforms::gaussian_noise);
  module.def("random_erasing", [](double p, Interval scale, Interval ratio, std::vector<float> value) {
    return transforms::random_erasing({p, scale, ratio, std::move(value)});
  });

  nb::enum_<Adjustment>(module, "Adjustment")
      .value("adjust_brightness", Adjustment::Brightness)
      .value("adjust_contrast", Adjustment::Contrast)
      .value("adjust_saturation", Adjustment::Saturation)
      .value("adjust_sharpness", Adjustment::Sharpness)
      .value("adjust_hue", Adjustment::Hue)
      .value("invert", Adjustment::Invert)
      .value("posterize", Adjustment::Posterize)
      .value("solarize", Adjustment::Solarize)
      .value("autocontrast", Adjustment::Autocontrast)
      .value("equalize", Adjustment::Equalize);
  module.def("adjust_images", &transforms::adjust_images);
  module.def("permute_images", &transforms::permute_images);
  module.def("blur_images", [](WidthHeight kernel, double sigma_x, double sigma_y) {
    return transforms::blur_images({kernel[0], kernel[1]}, sigma_x, sigma_y);
  });
  module.def("erase_images", [](std::array<int, 4> rect, std::vector<float> value) {
    return transforms::erase_images({rect[0], rect[1], rect[2], rect[3]}, std::move(value));
  });
}

}  // namespace headrace::bindings
