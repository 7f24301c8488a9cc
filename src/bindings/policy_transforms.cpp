// The containers, policies and mixing of `_core.transforms`, and timm's transforms.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "transforms/choice.hpp"
#include "transforms/mixing.hpp"
#include "transforms/policy_forms.hpp"
#include "transforms/timm.hpp"

namespace headrace::bindings {
namespace {

transforms::Sample draws_at(std::uint64_t position, std::uint64_t index, transforms::Trace* trace) {
  return {.items = {}, .position = position, .index = index, .trace = trace};
}

void bind_selector(nb::module_& module) {
  using transforms::Selector;
  nb::class_<Selector>(module, "Selector")
      .def_static("all_or_none", &Selector::all_or_none)
      .def_static("one", &Selector::one)
      .def_static("shuffled", &Selector::shuffled)
      .def("over", &Selector::over)
      .def(
          "pick",
          [](const Selector& self, std::uint64_t position, std::uint64_t index, transforms::Trace* trace) {
            transforms::Sample sample = draws_at(position, index, trace);
            std::vector<std::pair<int, std::uint64_t>> picks;
            for (const Selector::Pick& pick : self.pick(sample))
              picks.emplace_back(pick.member, pick.position);
            return picks;
          },
          nb::arg(), nb::arg(), nb::arg().none());
}

void bind_mixing(nb::module_& module) {
  using transforms::Mixing;
  nb::class_<Mixing>(module, "Mixing")
      .def_static("check", &Mixing::check)
      .def_static(
          "draw",
          [](double alpha, std::optional<std::array<int, 2>> size, std::uint64_t position,
             std::uint64_t index, transforms::Trace* trace) {
            transforms::Sample sample = draws_at(position, index, trace);
            return size ? Mixing::pasting(sample, alpha, {(*size)[1], (*size)[0]})
                        : Mixing::blending(sample, alpha);
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none())
      .def_ro("weight", &Mixing::weight)
      .def_prop_ro("box",
                   [](const Mixing& self) -> std::optional<std::array<int, 4>> {
                     if (!self.rect) return std::nullopt;
                     const auto [x, y, width, height] = *self.rect;
                     return std::array{x, y, x + width, y + height};
                   })
      .def("apply", &Mixing::apply);
}

void bind_policies(nb::module_& module) {
  using transforms::AutoAugmentPolicy;
  using transforms::Fills;
  nb::enum_<AutoAugmentPolicy>(module, "AutoAugmentPolicy")
      .value("imagenet", AutoAugmentPolicy::ImageNet)
      .value("cifar10", AutoAugmentPolicy::Cifar10)
      .value("svhn", AutoAugmentPolicy::Svhn);
  using transforms::PolicyForm;
  nb::class_<PolicyForm>(module, "PolicyForm")
      .def("__init__", [](PolicyForm* self, int filter, Fills fill, bool v1) {
        new (self) PolicyForm{static_cast<Resampling>(filter), {std::move(fill)}, v1};
      });
  module.def("rand_augment", nb::overload_cast<int, int, int, PolicyForm>(&transforms::rand_augment));
  module.def("trivial_augment_wide", nb::overload_cast<int, PolicyForm>(&transforms::trivial_augment_wide));
  module.def("auto_augment", nb::overload_cast<AutoAugmentPolicy, PolicyForm>(&transforms::auto_augment));
}

void bind_timm(nb::module_& module) {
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
             [](std::array<int, 2> size, double longest, double scale_p, Interval scale, bool scales_area,
                double aspect_p, Interval aspect, transforms::Interpolation how) {
               return timm::resize_keep_ratio(
                   {{size[1], size[0]}, longest, scale_p, scale, scales_area, aspect_p, aspect}, how);
             });
  module.def("timm_crop_or_pad",
             [](std::array<int, 2> size, bool centred, transforms::PaddingMode mode, transforms::Fill fill) {
               return timm::crop_or_pad({size[1], size[0]}, centred, mode, std::move(fill));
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

}  // namespace

void bind_policy_transforms(nb::module_& module) {
  bind_selector(module);
  bind_mixing(module);
  bind_policies(module);
  bind_timm(module);
}

}  // namespace headrace::bindings
