// headrace::Image, which Python knows as Node.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "bindings/fields.hpp"
#include "codecs/frames.hpp"
#include "core/errors.hpp"
#include "graph/modes.hpp"
#include "graph/node.hpp"

namespace headrace::bindings {
namespace {

nb::list describe_operations(Image image) {
  nb::list operations;
  for (; node_of(image).input != nullptr; image = input_of(image)) {
    auto [name, fields] = name_and_fields(node_of(image).op);
    if (node_of(image).other != nullptr) fields["other"] = other_input_of(image);
    operations.append(nb::make_tuple(name, fields));
  }
  operations.reverse();
  return operations;
}

Image source_of(Image image) {
  while (node_of(image).input != nullptr) image = input_of(image);
  return image;
}

}  // namespace

void bind_node(nb::module_& module) {
  nb::class_<Image> node(module, "Node",
                         "One immutable, picklable image: a source and the operations recorded on it.");
  bind_node_operations(module, node);
  node.def_prop_ro(
          "size", [](const Image& self) { return nb::make_tuple(self.size().width, self.size().height); },
          nb::sig("def size(self) -> tuple[int, int]"))
      .def_prop_ro(
          "mode", [](const Image& self) { return name_of(self.mode()); },
          "Pillow's mode. It is empty unless the form is a picture.")
      .def_prop_ro("channels", &Image::channels)
      .def_prop_ro("dtype", [](const Image& self) { return name_of(node_of(self).format.element_type()); })
      .def_prop_ro(
          "form", [](const Image& self) { return name_of(node_of(self).format.form); },
          "What it stands for in Python: a Pillow image, a CHW tensor, or a `tv_tensors.Image`.")
      .def_prop_ro(
          "wide", [](const Image& self) { return node_of(self).format.wide; },
          "Whether it holds integers up to 65535. Other integer nodes hold bytes, whatever their type.")
      .def_prop_ro("matrix", &Image::matrix)
      .def_prop_ro(
          "name", [](const Image& self) { return to_text(node_of(self).source->description()); },
          "The source's path or description.")
      .def_prop_ro(
          "error",
          [](const Image& self) {
            const Source& source = *node_of(self).source;
            const auto* bad = std::get_if<StandIn>(&source.content);
            return bad != nullptr ? to_python(DecodeError(source.description(), bad->reason)) : nb::none();
          },
          "Set where the source is a stand-in for a bad file.",
          nb::sig("def error(self) -> DecodeError | None"))
      .def_prop_ro(
          "device",
          [](const Image& self) {
            const Tensor* pixels = node_of(self).on_gpu;
            return pixels != nullptr ? std::optional(pixels->device()) : std::nullopt;
          },
          "The GPU that holds the source's pixels, if one does.")
      .def(
          "encoded",
          [](const Image& self) {
            const SharedBytes* file = video::image_file_of(*node_of(self).source);
            return file != nullptr ? nb::object(to_bytes(*file)) : nb::none();
          },
          "A copy of the source's file, or None where the source is pixels or a frame.",
          nb::sig("def encoded(self) -> bytes | None"))
      .def_prop_ro(
          "first_byte",
          [](const Image& self) {
            const SharedBytes* file = video::image_file_of(*node_of(self).source);
            return file != nullptr ? std::optional<int>(file->bytes.front()) : std::nullopt;
          },
          "The first byte of the source's file, which tells the formats that we decode apart.")
      .def_prop_ro(
          "depth", [](const Image& self) { return node_of(self).depth; },
          "The number of operations in its longest chain.")
      .def_prop_ro(
          "looks_whole", [](const Image& self) { return looks_whole(*node_of(self).source); },
          "A cheap check of the source file's structure, which proves nothing. True where there is no file.")
      .def(
          "decodes",
          [](const Image& self) { return without_gil([&] { return decodes(*node_of(self).source); }); },
          "True only if our decoders and Pillow are both certain to give the source's pixels; else ask "
          "Pillow.\n\n"
          "It reads the markers of a baseline JPEG, and decodes any other file.")
      .def(
          "stacked",
          [](const Image& self) {
            return nb::make_tuple(nb::make_tuple(self.channels(), self.size().height, self.size().width),
                                  name_of(self.dtype()));
          },
          "Its shape as CHW, and its type.", nb::sig("def stacked(self) -> tuple[tuple[int, ...], str]"))
      .def_prop_ro(
          "decoder", [](const Image& self) { return route_of(*node_of(self).source).decoder; },
          "What takes the source: \"gpu\", \"libjpeg\", \"libwebp\", \"host\" or \"pixels\". It may scan "
          "the file.")
      .def_prop_ro(
          "decoder_reason",
          [](const Image& self) { return std::string(route_of(*node_of(self).source).reason); },
          "Why a JPEG is not for the GPU, or nothing.")
      .def_prop_ro("transparent", names_transparency,
                   "Whether the file names transparent colours or palette entries.")
      .def_prop_ro(
          "palette",
          [](const Image& self) {
            const std::optional<Palette>& palette = node_of(self).source->palette;
            return palette ? nb::bytes(palette->colours.data(), palette->colours.size()) : nb::bytes("");
          },
          "The RGB entries of the source's palette.")
      .def("source", source_of)
      .def("operations", describe_operations,
           "The name and fields of each recorded operation, from the source on.",
           nb::sig("def operations(self) -> list[tuple[str, dict[str, typing.Any]]]"))
      .def("can_convert",
           [](const Image& self, std::string_view mode) {
             return is_mode(mode) && can_convert(self, to_mode(mode));
           })
      .def("__getstate__", [](const Image& self) { return pack_to_bytes(Batch({self})); })
      .def("__setstate__", [](Image& self, const nb::bytes& state) {
        new (&self) Image(unpack_bytes(state).images().at(0));
      });
  nb::list modes;
  for (const std::string_view mode : mode_names()) modes.append(mode);
  module.attr("modes") = nb::tuple(modes);
}

}  // namespace headrace::bindings
