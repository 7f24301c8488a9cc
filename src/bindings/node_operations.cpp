// The operations that Python can record on a Node.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "graph/exif.hpp"
#include "graph/record_colour.hpp"
#include "graph/record_torch.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using Numbers = std::vector<double>;
using Pair = std::array<double, 2>;

void bind_pillow_geometry(nb::class_<Image>& node) {
  node.def(
          "crop",
          [](const Image& self, const Numbers& box, const Colour& fill) {
            return crop_padded(self, to_crop(box), Border::Constant, fill);
          },
          "box"_a, "fill"_a = Colour{})
      .def(
          "resize",
          [](const Image& self, const Numbers& size, int filter, const std::optional<Numbers>& box) {
            return self.resize(to_size("resize", size), static_cast<Resampling>(filter),
                               box ? std::optional(to_box("resize", *box)) : std::nullopt);
          },
          "size"_a, "filter"_a, "box"_a = nb::none())
      .def("transpose",
           [](const Image& self, int method) { return self.transpose(static_cast<Transpose>(method)); })
      .def("transform",
           [](const Image& self, const Numbers& size, int method, const Numbers& data, int filter,
              const Colour& fill) {
             return transform(self, size, method, data, static_cast<Resampling>(filter), fill);
           })
      .def(
          "rotate",
          [](const Image& self, double degrees, int filter, bool expand, const std::optional<Pair>& center,
             const std::optional<Pair>& translate, const Colour& fill) {
            return rotate(self, degrees, {static_cast<Resampling>(filter), expand, center, {}, fill},
                          translate);
          },
          "degrees"_a, "filter"_a, "expand"_a, "center"_a.none(), "translate"_a.none(), "fill"_a)
      .def_prop_ro("orientation", orientation_of)
      .def("with_orientation", with_orientation)
      .def("exif_transpose", &Image::exif_transpose);
}

void bind_pillow_colour(nb::class_<Image>& node) {
  node.def("convert", [](const Image& self, std::string_view mode) { return self.convert(to_mode(mode)); })
      .def("brightness", adjust_brightness)
      .def("contrast", adjust_contrast)
      .def("saturation", adjust_saturation)
      .def("sharpness", adjust_sharpness)
      .def("shift_hue", shift_hue)
      .def("invert", invert)
      .def("posterize", posterize)
      .def("solarize", solarize)
      .def("add_below", add_below)
      .def("autocontrast", autocontrast)
      .def("equalize", equalize)
      .def("look_up", look_up)
      .def("permute",
           [](const Image& self, const std::vector<int>& order) { return permute_channels(self, order); })
      .def("blur", blur)
      .def("blend", blend)
      .def("paste", [](const Image& self, const Image& other,
                       const Numbers& box) { return paste(self, other, to_crop(box)); })
      .def("erase", [](const Image& self, const Numbers& box, const Colour& fill) {
        return erase(self, to_crop(box), fill);
      });
}

void bind_tensor_operations(nb::class_<Image>& node) {
  node.def("as_form",
           [](const Image& self, std::string_view form) { return as_form(self, form_named(form)); })
      .def("cast", [](const Image& self, nb::handle dtype) { return cast(self, *to_dtype(dtype)); })
      .def("resize_nearest",
           [](const Image& self, const Numbers& size, bool exact) {
             return resize_like_torch_nearest(self, to_size("resize", size), exact);
           })
      .def(
          "grid_affine",
          [](const Image& self, const Numbers& size, const std::array<double, 6>& matrix, bool bilinear,
             const std::optional<Colour>& fill) {
            return sample_grid_affine(self, to_size("affine", size), matrix, bilinear, fill);
          },
          "size"_a, "matrix"_a, "bilinear"_a, "fill"_a.none())
      .def("grid_perspective", sample_grid_perspective, "coefficients"_a, "bilinear"_a, "fill"_a.none())
      .def("gaussian_blur",
           [](const Image& self, const Numbers& kernel, const Pair& sigma) {
             return gaussian_blur(self, to_size("GaussianBlur", kernel), sigma[0], sigma[1]);
           })
      .def("erase_with_noise", [](const Image& self, const Numbers& box,
                                  std::uint64_t seed) { return erase_with_noise(self, to_crop(box), seed); })
      .def("add_noise", add_noise)
      .def("mix", mix);
}

}  // namespace

void bind_node_operations(nb::class_<Image>& node) {
  bind_pillow_geometry(node);
  bind_pillow_colour(node);
  bind_tensor_operations(node);
}

}  // namespace headrace::bindings
