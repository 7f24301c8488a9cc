// timm's part of `_core.transforms`.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/transforms.hpp"
#include "transforms/timm.hpp"

namespace headrace::bindings {

void bind_timm_transforms(nb::module_& module) {
  namespace timm = transforms::timm;
  using transforms::Interval;
  nb::class_<timm::AugmentOptions>(module, "TimmOperation")
      .def("__init__", [](timm::AugmentOptions* self, std::string name, double p, double magnitude,
                          double deviation, double max_magnitude, double pixels, double share,
                          const std::vector<int>& numbers, transforms::Fill fill) {
        std::vector<Resampling> filters;
        filters.reserve(numbers.size());
        for (const int number : numbers) filters.push_back(static_cast<Resampling>(number));
        new (self)
            timm::AugmentOptions{std::move(name), p,     magnitude,          deviation,      max_magnitude,
                                 pixels,          share, std::move(filters), std::move(fill)};
      });
  module.def("timm_rand_augment", &timm::rand_augment);
  module.def("timm_auto_augment", &timm::auto_augment);
  module.def("timm_resize_keep_ratio",
             [](HeightWidth size, double longest, double scale_p, Interval scale, bool scales_area,
                double aspect_p, Interval aspect, transforms::Interpolation how) {
               return timm::resize_keep_ratio(
                   {from_pair(size), longest, scale_p, scale, scales_area, aspect_p, aspect}, how);
             });
  module.def("timm_crop_or_pad",
             [](HeightWidth size, bool centred, transforms::PaddingMode mode, transforms::Fill fill) {
               return timm::crop_or_pad(from_pair(size), centred, mode, std::move(fill));
             });
  module.def("timm_trim_border", &timm::trim_border);
  nb::enum_<timm::ErasingMode>(module, "TimmErasingMode")
      .value("const", timm::ErasingMode::Zero)
      .value("rand", timm::ErasingMode::Colour)
      .value("pixel", timm::ErasingMode::Noise);
  module.def("timm_random_erasing", [](double p, Interval scale, Interval ratio, std::array<int, 2> count,
                                       int splits, timm::ErasingMode mode) {
    return timm::random_erasing({p, scale, ratio, count, splits, mode});
  });
}

}  // namespace headrace::bindings
