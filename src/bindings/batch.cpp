// headrace::Batch, which hr.Batch and lazy tensors hold.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "backend/cuda/cuda.hpp"
#include "bindings/arguments.hpp"
#include "core/storage.hpp"
#include "graph/node.hpp"
#include "graph/serialise.hpp"
#include "graph/walk.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

Batch take(const Batch& batch, std::size_t start, Shape shape) {
  const std::size_t count = bytes_of(shape, DType::UInt8);
  if (start > batch.images().size() || count > batch.images().size() - start)
    throw nb::index_error("batch index out of range");
  const auto part = std::span(batch.images()).subspan(start, count);
  return {{part.begin(), part.end()}, std::move(shape)};
}

bool needs_host_decoder(const Batch& batch) {
  SourceSets sets(batch.images().size());
  for (const Image& image : batch.images()) sets.add(&node_of(image));
  return std::ranges::any_of(sets.sources(),
                             [](const auto& found) { return cuda::needs_host_decoder(*found.source); });
}

}  // namespace

void bind_batch(nb::module_& module) {
  nb::class_<Batch> batch(
      module, "Batch",
      "Picklable nodes in row-major order. An array argument is 2D, with one row or a row per image.");
  bind_batch_operations(batch);
  batch
      .def(
          "__init__",
          [](Batch* self, std::vector<Image> nodes, std::optional<Shape> shape) {
            new (self) Batch(shape ? Batch(std::move(nodes), *std::move(shape)) : Batch(std::move(nodes)));
          },
          "nodes"_a, "shape"_a = nb::none())
      .def_prop_ro("shape", [](const Batch& self) { return to_python(self.shape()); })
      .def(
          "__len__", [](const Batch& self) { return self.images().size(); }, "The number of images.")
      .def("__getitem__",
           [](const Batch& self, std::int64_t index) {
             return take(self,
                         static_cast<std::size_t>(index < 0 ? index + std::ssize(self.images()) : index), {})
                 .images()[0];
           })
      .def("nodes", [](const Batch& self) { return self.images(); })
      .def("take", take)
      .def_prop_ro("needs_host_decoder", needs_host_decoder,
                   "Whether a call may have to wait while one of its files is decoded.")
      .def_prop_ro(
          "images_from_files",
          [](const Batch& self) {
            return std::ranges::count_if(self.images(),
                                         [](const Image& image) { return node_of(image).has_file; });
          },
          "How many images have an encoded file among their sources.")
      .def_prop_ro(
          "packed_bytes", [](const Batch& self) { return Packed(self).size(); },
          "The size of its pickled state, in which shared sources and operations are written once.")
      .def("__getstate__", pack_to_bytes)
      .def("__setstate__",
           [](Batch& self, const nb::bytes& state) { new (&self) Batch(unpack_bytes(state)); });
}

}  // namespace headrace::bindings
