// `_core.transforms`. Sizes are (height, width) here, as in torchvision.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "core/dtype.hpp"
#include "transforms/per_role.hpp"
#include "transforms/step.hpp"

namespace headrace::bindings {
namespace {

namespace nb = nanobind;
namespace tr = transforms;
using HeightWidth = std::array<int, 2>;
using tr::Trace;

Size from_pair(HeightWidth size) { return {size[1], size[0]}; }

/// An image that the transform left alone comes back as None, so that Python can keep the caller's object.
std::vector<std::optional<Image>> run_sample(const tr::Transform& transform, const std::vector<Image>& images,
                                             std::uint64_t position, std::uint64_t index, Trace* trace) {
  tr::Sample sample{.items = {}, .position = position, .index = index, .trace = trace};
  sample.items.reserve(images.size());
  for (const Image& image : images) sample.items.push_back({image});
  tr::Step::of(transform).run(sample);
  std::vector<std::optional<Image>> results(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    Image& result = sample.items[i].image;
    if (&node_of(result) != &node_of(images[i])) results[i] = std::move(result);
  }
  return results;
}

Batch run_batch(const tr::Transform& transform, const Batch& batch, std::uint64_t position,
                std::uint64_t index, Trace* trace) {
  const nb::gil_scoped_release release;
  return tr::run_on_batch(transform, batch,
                          {.items = {}, .position = position, .index = index, .trace = trace});
}

void bind_running(nb::module_& module) {
  nb::exception<tr::Unrecordable>(module, "Unrecordable", PyExc_ValueError);  // NOLINT(bugprone-*)
  nb::register_exception_translator([](const std::exception_ptr& error, void*) {
    try {
      std::rethrow_exception(error);
    } catch (const tr::WrongType& wrong) {
      PyErr_SetString(PyExc_TypeError, wrong.what());
    }
  });

  nb::class_<Trace>(module, "Trace").def(nb::init<>()).def("draws", [](const Trace& trace) {
    nb::list draws;
    for (const tr::Draw& draw : trace.draws) {
      draws.append(nb::make_tuple(draw.transform, draw.sample, draw.parameters));
    }
    return draws;
  });

  const auto position = nb::arg("position");
  const auto index = nb::arg("index");
  const auto trace = nb::arg("trace").none();
  nb::class_<tr::Transform>(module, "Step")
      .def_prop_ro("positions", [](const tr::Transform& self) { return tr::Step::of(self).positions; })
      .def("run_sample", &run_sample, nb::arg("nodes"), position, index, trace)
      .def("run_batch", &run_batch, nb::arg("batch"), position, index, trace);

  module.def("derive", &derive);
  module.def("first_position", &tr::first_position);
  module.def("compose", &tr::compose);
  module.def("by_role", [](const std::vector<tr::Transform>& steps) {
    auto transforms = tr::PerRole<tr::Transform>::all(steps.at(0));
    for (std::size_t role = 0; role < tr::kRoles; ++role) transforms.values.at(role) = steps.at(role);
    return tr::by_role(std::move(transforms));
  });
  module.def("unrecordable", &tr::unrecordable);
}

void bind_geometry(nb::module_& module) {
  nb::class_<tr::Interpolation>(module, "Interpolation")
      .def("__init__", [](tr::Interpolation* self, int filter, bool antialias) {
        new (self) tr::Interpolation{static_cast<Resampling>(filter), antialias};
      });
  nb::enum_<tr::PaddingMode>(module, "PaddingMode")
      .value("constant", tr::PaddingMode::Constant)
      .value("edge", tr::PaddingMode::Edge)
      .value("reflect", tr::PaddingMode::Reflect)
      .value("symmetric", tr::PaddingMode::Symmetric);

  module.def("resize",
             [](HeightWidth size, tr::Interpolation how) { return tr::resize(from_pair(size), how); });
  module.def("resize_shorter_edge", &tr::resize_shorter_edge, nb::arg(), nb::arg().none(), nb::arg());
  module.def("resize_longer_edge", &tr::resize_longer_edge);
  module.def("center_crop", [](HeightWidth size) { return tr::center_crop(from_pair(size)); });
  module.def("random_crop", [](HeightWidth size, std::array<int, 4> padding, bool pad_if_needed,
                               tr::Fills fill, tr::PaddingMode mode) {
    return tr::random_crop(from_pair(size),
                           {.padding = padding, .pad_if_needed = pad_if_needed, .padding_mode = mode},
                           {std::move(fill)});
  });
  module.def("random_resized_crop", [](HeightWidth size, std::array<double, 2> scale,
                                       std::array<double, 2> ratio, tr::Interpolation how) {
    return tr::random_resized_crop(from_pair(size), {scale, ratio, how});
  });
  module.def("random_horizontal_flip", &tr::random_horizontal_flip);
  module.def("random_vertical_flip", &tr::random_vertical_flip);
}

void bind_conversion(nb::module_& module) {
  module.def("to_tensor", &tr::to_tensor);
  module.def("pil_to_tensor", &tr::pil_to_tensor);
  module.def("to_image", &tr::to_image);
  module.def("to_pure_tensor", &tr::to_pure_tensor);
  module.def("to_dtype",
             [](std::string_view dtype, bool scale) { return tr::to_dtype(dtype_named(dtype), scale); });
  module.def("cast_targets", [](std::string_view dtype) { return tr::cast_targets(dtype_named(dtype)); });
  module.def("normalize", &tr::normalize);
}

}  // namespace

void bind_transforms(nanobind::module_& parent) {
  nb::module_ module = parent.def_submodule("transforms");
  bind_running(module);
  bind_geometry(module);
  bind_conversion(module);
}

}  // namespace headrace::bindings
