// The containers, policies and mixing of `_core.transforms`.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/transforms.hpp"
#include "transforms/choice.hpp"
#include "transforms/mixing.hpp"
#include "transforms/policy_forms.hpp"

namespace headrace::bindings {
namespace {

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
            Selector::Pick picked = self.pick(sample);
            return std::pair(std::move(picked.members), picked.position);
          },
          nb::arg(), nb::arg(), nb::arg().none(),
          "The members to run, and the position at which their draws start.");
}

void bind_mixing(nb::module_& module) {
  using transforms::Mixing;
  nb::class_<Mixing>(module, "Mixing")
      .def_static("check", &Mixing::check)
      .def_static(
          "draw",
          [](double alpha, std::optional<HeightWidth> size, std::uint64_t position, std::uint64_t index,
             transforms::Trace* trace) {
            transforms::Sample sample = draws_at(position, index, trace);
            return size ? Mixing::pasting(sample, alpha, from_pair(*size)) : Mixing::blending(sample, alpha);
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(),
          "CutMix's draw for images of `size`, or else MixUp's.")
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
  nb::class_<PolicyForm>(module, "PolicyForm").def("__init__", [](PolicyForm* self, int filter, Fills fill) {
    new (self) PolicyForm{static_cast<Resampling>(filter), {std::move(fill)}};
  });
  module.def("rand_augment", nb::overload_cast<int, int, int, PolicyForm>(&transforms::rand_augment));
  module.def("trivial_augment_wide", nb::overload_cast<int, PolicyForm>(&transforms::trivial_augment_wide));
  module.def("auto_augment", nb::overload_cast<AutoAugmentPolicy, PolicyForm>(&transforms::auto_augment));
}

}  // namespace

void bind_policy_transforms(nb::module_& module) {
  bind_selector(module);
  bind_mixing(module);
  bind_policies(module);
}

}  // namespace headrace::bindings
