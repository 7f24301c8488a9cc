// The part of `_core.transforms` that moves pixels.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/transforms.hpp"
#include "transforms/boxes.hpp"
#include "transforms/per_role.hpp"

namespace headrace::bindings {
namespace {

using TwoNumbers = std::array<double, 2>;
using Center = std::optional<tr::Point>;

void bind_crops_and_sizes(nb::module_& module) {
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
  module.def("flip", &tr::flip);
  module.def("crop", [](int top, int left, HeightWidth size) {
    return tr::crop({left, top, size[1], size[0]});
  });
  module.def("five_crops", [](HeightWidth size) { return tr::five_crops(from_pair(size)); });
  module.def("pad", [](tr::Sides padding, tr::PaddingMode mode, tr::Fills fill) {
    return tr::pad(padding, mode, tr::PerRole<tr::Fill>{std::move(fill)});
  });
  module.def("random_zoom_out", [](TwoNumbers side_range, double probability, tr::Fills fill) {
    return tr::random_zoom_out({side_range, probability}, {std::move(fill)});
  });
  module.def("random_resize", &tr::random_resize);
  module.def("random_shortest_size", &tr::random_shortest_size, nb::arg(), nb::arg().none(), nb::arg());
  module.def("scale_jitter", [](int width, int height, TwoNumbers scale_range, tr::Interpolation how) {
    return tr::scale_jitter({width, height}, scale_range, how);
  });
}

void bind_warps(nb::module_& module) {
  const auto center = nb::arg().none();
  const nb::arg next;
  module.def(
      "rotate",
      [](Center about, double angle, bool expand, tr::Interpolation how, tr::Fills fill) {
        return tr::rotate(angle, {how.filter, expand, about}, {std::move(fill)});
      },
      center, next, next, next, next);
  module.def(
      "random_rotation",
      [](Center about, TwoNumbers degrees, bool expand, tr::Interpolation how, tr::Fills fill) {
        return tr::random_rotation(degrees, {how.filter, expand, about}, {std::move(fill)});
      },
      center, next, next, next, next);
  module.def(
      "affine",
      [](Center about, double angle, TwoNumbers translate, double scale, TwoNumbers shear,
         tr::Interpolation how, tr::Fills fill) {
        return tr::affine({angle, translate, scale, shear, about}, how.filter, {std::move(fill)});
      },
      center, next, next, next, next, next, next);
  module.def(
      "random_affine",
      [](Center about, std::array<TwoNumbers, 5> bounds, tr::Interpolation how, tr::Fills fill) {
        const auto [degrees, translate, scale, shear_x, shear_y] = bounds;
        return tr::random_affine({degrees, translate, scale, shear_x, shear_y, how.filter, about},
                                 {std::move(fill)});
      },
      center, next, next, next);
  module.def("perspective_coefficients", &tr::perspective_coefficients);
  module.def("perspective", [](const tr::Homography& inverse, tr::Interpolation how, tr::Fills fill) {
    return tr::perspective(inverse, how.filter, {std::move(fill)});
  });
  module.def("random_perspective",
             [](double distortion, double probability, tr::Interpolation how, tr::Fills fill) {
               return tr::random_perspective({distortion, probability, how.filter}, {std::move(fill)});
             });
}

void bind_boxes(nb::module_& module) {
  module.def("random_iou_crop",
             [](TwoNumbers scale, TwoNumbers ratio, std::vector<double> overlaps, int trials) {
               return tr::random_iou_crop({scale, ratio, std::move(overlaps), trials});
             });
  module.def("convert_boxes", &tr::convert_boxes);
  module.def("clamp_boxes", &tr::clamp_boxes);
}

}  // namespace

void bind_geometry_transforms(nb::module_& module) {
  bind_crops_and_sizes(module);
  bind_warps(module);
  bind_boxes(module);
}

}  // namespace headrace::bindings
