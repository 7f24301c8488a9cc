// Recording operations on a Node. `record` serves every operation. A method of its own is for a recorder
// that does more: it reads Pillow's arguments, computes fields, or chooses and combines operations.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "bindings/fields.hpp"
#include "graph/exif.hpp"
#include "graph/node.hpp"
#include "graph/record_colour.hpp"
#include "graph/record_composite.hpp"
#include "graph/record_opencv.hpp"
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
          "box"_a, "fill"_a = Colour{},
          "Here and in `rotate`, `transform` and `erase`, a fill has four values.")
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
      .def_prop_ro("orientation", orientation_of, "The EXIF orientation that is still to be applied, 1 to 8.")
      .def("with_orientation", with_orientation)
      .def("exif_transpose", &Image::exif_transpose);
}

void bind_pillow_colour(nb::class_<Image>& node) {
  node.def("convert", [](const Image& self, std::string_view mode) { return self.convert(to_mode(mode)); })
      .def("contrast", adjust_contrast)
      .def("invert", invert)
      .def("posterize", posterize)
      .def("solarize", solarize)
      .def("autocontrast", autocontrast)
      .def("equalize", equalize)
      .def("permute",
           [](const Image& self, const std::vector<int>& order) { return permute_channels(self, order); })
      .def("blur", blur, "Pillow's GaussianBlur or BoxBlur.")
      .def(
          "paste",
          [](const Image& self, const Image& other, const Numbers& box) {
            return paste(self, other, to_crop(box));
          },
          "Takes `box` from an image of the same size.")
      .def("paste_at", paste_at, "patch"_a, "x"_a, "y"_a, "mask"_a = nb::none(),
           "Pillow's paste, on any type. The last channel of `mask` weighs the patch, from 0 to 255.")
      .def("erase", [](const Image& self, const Numbers& box, const Colour& fill) {
        return erase(self, to_crop(box), fill);
      });
}

void bind_tensor_operations(nb::class_<Image>& node) {
  node.def("as_form",
           [](const Image& self, std::string_view form) { return as_form(self, form_named(form)); })
      .def(
          "cast", [](const Image& self, nb::handle dtype) { return cast(self, *to_dtype(dtype)); },
          "As `torch.Tensor.to(dtype)`. Floats cannot become integers.")
      .def(
          "resize_nearest",
          [](const Image& self, const Numbers& size, bool exact) {
            return resize_like_torch_nearest(self, to_size("resize", size), exact);
          },
          "torch's \"nearest\" resize, or its \"nearest-exact\".")
      .def(
          "resize_bytes",
          [](const Image& self, const Numbers& size, int filter) {
            return resize_bytes_like_torch(self, to_size("resize", size), static_cast<Resampling>(filter));
          },
          "torch's antialiased resize of uint8.")
      .def("gaussian_blur",
           [](const Image& self, const Numbers& kernel, const Pair& sigma) {
             return gaussian_blur(self, to_size("GaussianBlur", kernel), sigma[0], sigma[1]);
           })
      .def("erase_with_noise", [](const Image& self, const Numbers& box,
                                  std::uint64_t seed) { return erase_with_noise(self, to_crop(box), seed); })
      .def("mix", mix);
}

std::optional<Image> ipp_affine(const Image& self, const std::array<double, 6>& inverse, const Numbers& size,
                                bool linear, int border, const Colour& fill, int threads) {
  return warp_like_ipp(
      self, inverse, to_size("warpAffine", size),
      {{fill[0], fill[1], fill[2], fill[3]}, static_cast<Border>(border), static_cast<std::uint8_t>(linear)},
      threads);
}

void bind_composites(nb::module_& module) {
  module.def(
      "constant",
      [](const Numbers& size, const std::variant<float, std::vector<float>>& values, std::string_view mode,
         nb::handle dtype) {
        const auto channels = static_cast<std::size_t>(channels_of(to_mode(mode)));
        const auto* one = std::get_if<float>(&values);
        const std::vector<float> each = one != nullptr ? std::vector(channels, *one) : std::get<1>(values);
        if (each.size() != channels)
          refuse("constant: got {} values, but mode {} has {} channels", each.size(), mode, channels);
        Colour colour{};
        std::ranges::copy(each, colour.begin());
        return constant(to_size("constant", size), colour, to_mode(mode),
                        to_dtype(dtype).value_or(DType::UInt8));
      },
      "size"_a, "values"_a, "mode"_a, "dtype"_a = "uint8",
      "An image of one value, or of one for each channel.");
  module.def(
      "join_channels",
      [](const std::vector<Image>& images, std::optional<std::string_view> mode) {
        return join_channels(images, mode ? std::optional(to_mode(*mode)) : std::nullopt);
      },
      "images"_a, "mode"_a = nb::none(), "The channels of images of one size and type, one after another.");
}

}  // namespace

void bind_node_operations(nb::module_& module, nb::class_<Image>& node) {
  bind_composites(module);
  node.def(
      "record",
      [](const Image& self, std::string_view name, const std::optional<Image>& other,
         const nb::kwargs& fields) { return record(self, to_operation(name, fields), other); },
      "name"_a, "other"_a = nb::none(), "fields"_a,
      nb::sig("def record(self, name: str, other: Node | None = None, **fields: object) -> Node"),
      "Records any operation, by the name and fields in its header. A binary one also takes `other`.");
  node.def("ipp_affine", ipp_affine, "inverse"_a, "size"_a, "linear"_a, "border"_a, "fill"_a, "threads"_a,
           "OpenCV's `warpAffine` where it uses IPP, or None where that cannot be matched.");
  bind_pillow_geometry(node);
  bind_pillow_colour(node);
  bind_tensor_operations(node);
}

}  // namespace headrace::bindings
