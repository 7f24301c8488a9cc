// headrace::Image, which Python knows as Node, and the ways to open one.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "bindings/arrays.hpp"
#include "codecs/route.hpp"
#include "core/errors.hpp"
#include "ops/modes.hpp"
#include "ops/node.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

template <class T>
nb::object describe_field(const T& field) {
  if constexpr (std::is_same_v<T, Mode> || std::is_same_v<T, DType> || std::is_same_v<T, Form>) {
    return nb::cast(name_of(field));
  } else if constexpr (std::is_enum_v<T>) {
    return nb::cast(static_cast<int>(field));
  } else if constexpr (std::is_array_v<T>) {
    nb::list items;
    for (const auto& item : field) items.append(item);
    return nb::tuple(items);
  } else {
    return nb::cast(field);
  }
}

nb::list describe_operations(const Image& image) {
  nb::list operations;
  for (const Node* node = &node_of(image); node->input; node = node->input.get()) {
    node->op.visit([&](auto op) {
      nb::dict fields;
      op.fields([&](const char* name, const auto& field) { fields[name] = describe_field(field); });
      if (node->other) fields["other"] = ImageAccess::make(node->other);
      operations.append(nb::make_tuple(op.name, fields));
    });
  }
  operations.reverse();
  return operations;
}

Image source_of(const Image& image) {
  std::shared_ptr<const Node> node = ImageAccess::node(image);
  while (node->input) node = node->input;
  return ImageAccess::make(node);
}

nb::bytes to_bytes(const SharedBytes& shared) { return nb::bytes(shared.bytes.data(), shared.bytes.size()); }

void bind_opening(nb::module_& module) {
  module.def("open_path", [](nb::handle path) {
    const std::string name = from_text(path);
    const SharedBytes file = without_gil([&] { return read_file(name); });
    std::optional<Image> image = open_file(file, name);
    return image ? nb::cast(*std::move(image)) : to_bytes(file);
  });
  module.def(
      "open_bytes",
      [](const nb::bytes& data, nb::handle name) { return open_file(share_bytes(data), from_text(name)); },
      "data"_a, "name"_a = "");
  module.def(
      "from_pixels",
      [](nb::handle array, std::optional<std::string_view> mode_name, nb::handle name, nb::handle stream) {
        const Stream queue = to_stream(stream);
        const Tensor pixels = import_array(array, queue, Access::Read, "from_array: the array");
        const std::optional<Mode> mode = mode_name ? std::optional(to_mode(*mode_name)) : std::nullopt;
        const Image copy = without_gil([&] { return Image::from_pixels(pixels, mode, queue); });
        return adopt_pixels(std::get<Tensor>(node_of(copy).source->content), mode, from_text(name));
      },
      "pixels"_a, "mode"_a = nb::none(), "name"_a = "", "stream"_a = nb::none());
  module.def("with_palette", [](const Image& indices, const nb::bytes& colours, const nb::bytes& alphas) {
    Source source = *node_of(indices).source;
    source.palette = Palette{{colours.c_str(), colours.size()}, {alphas.c_str(), alphas.size()}};
    return from_source(std::move(source), node_of(source_of(indices)).format);
  });
  module.def("check_file_size", [](int width, int height, nb::handle name) {
    check_file_size({width, height}, {StandIn{}, from_text(name)});
  });
  module.def("check_scans", [](const nb::bytes& data, nb::handle name) {
    try {
      jpeg::check_scans(share_bytes(data).bytes);
    } catch (const BadFile& error) {
      throw DecodeError(from_text(name), error.what());
    }
  });
  module.def("stand_in",
             [](nb::handle name, nb::handle reason) { return stand_in(from_text(name), from_text(reason)); });
}

}  // namespace

void bind_node(nb::module_& module) {
  nb::class_<Image> node(module, "Node");
  bind_node_operations(node);
  node.def_prop_ro("size",
                   [](const Image& self) { return nb::make_tuple(self.size().width, self.size().height); })
      .def_prop_ro("mode", [](const Image& self) { return name_of(self.mode()); })
      .def_prop_ro("channels", &Image::channels)
      .def_prop_ro("dtype", [](const Image& self) { return name_of(self.dtype()); })
      .def_prop_ro("form", [](const Image& self) { return name_of(node_of(self).format.form); })
      .def_prop_ro("matrix", &Image::matrix)
      .def_prop_ro("name", [](const Image& self) { return to_text(node_of(self).source->description()); })
      .def_prop_ro("error",
                   [](const Image& self) {
                     const Source& source = *node_of(self).source;
                     const auto* bad = std::get_if<StandIn>(&source.content);
                     return bad != nullptr ? to_python(DecodeError(source.description(), bad->reason))
                                           : nb::none();
                   })
      .def_prop_ro("device",
                   [](const Image& self) {
                     const Tensor* pixels = node_of(self).on_gpu;
                     return pixels != nullptr ? std::optional(pixels->device()) : std::nullopt;
                   })
      .def("encoded",
           [](const Image& self) {
             const SharedBytes* file = node_of(self).source->encoded();
             return file != nullptr ? nb::object(to_bytes(*file)) : nb::none();
           })
      .def_prop_ro("decoder", [](const Image& self) { return route_of(*node_of(self).source).decoder; })
      .def_prop_ro("decoder_reason",
                   [](const Image& self) { return std::string(route_of(*node_of(self).source).reason); })
      .def_prop_ro("clipped", is_clipped)
      .def_prop_ro("transparent", names_transparency)
      .def_prop_ro("palette",
                   [](const Image& self) {
                     const std::optional<Palette>& palette = node_of(self).source->palette;
                     return palette ? nb::bytes(palette->colours.data(), palette->colours.size())
                                    : nb::bytes("");
                   })
      .def("source", source_of)
      .def("operations", describe_operations)
      .def("can_convert",
           [](const Image& self, std::string_view mode) {
             const auto names = mode_names();
             if (std::find(names.begin(), names.end(), mode) == names.end()) return false;
             return can_convert(self, to_mode(mode));
           })
      .def("__getstate__", [](const Image& self) { return pack_to_bytes(Batch({self})); })
      .def("__setstate__", [](Image& self, const nb::bytes& state) {
        new (&self) Image(unpack_bytes(state).images().at(0));
      });
  nb::list modes;
  for (const std::string_view mode : mode_names()) modes.append(mode);
  module.attr("modes") = nb::tuple(modes);

  bind_opening(module);
}

}  // namespace headrace::bindings
