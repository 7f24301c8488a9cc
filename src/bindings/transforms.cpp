// `_core.transforms`: running steps, and those that convert.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/transforms.hpp"
#include "core/dtype.hpp"
#include "transforms/per_role.hpp"
#include "transforms/step.hpp"

namespace headrace::bindings {
namespace {

using tr::Trace;

/// What became of an image where torchvision would return a view of the caller's tensor, or write to it.
struct Shared {
  Image image;
  tr::Sharing sharing;
  int left;
  int top;
  std::vector<std::tuple<int, int, Image>> writes = {};
};

/// None for an image that was passed on, so that Python can keep the caller's object.
nb::object outcome(tr::Sample& sample, std::size_t place) {
  tr::Item& item = sample.items[place];
  Shared shared{std::move(item.image), item.sharing, item.left, item.top};
  for (const tr::Write& write : sample.writes) {
    if (write.item == place) shared.writes.emplace_back(write.left, write.top, write.pixels);
  }
  if (!shared.writes.empty() || item.sharing == tr::Sharing::Memory) return nb::cast(std::move(shared));
  return item.sharing == tr::Sharing::Object ? nb::none() : nb::cast(std::move(shared.image));
}

nb::list run_sample(const tr::Transform& transform, const std::vector<Image>& images, std::uint64_t position,
                    std::uint64_t index, Trace* trace) {
  tr::Sample sample = draws_at(position, index, trace);
  sample.items.reserve(images.size());
  for (const Image& image : images) sample.items.push_back({.image = image, .sharing = tr::Sharing::Object});
  tr::run_on_sample(transform, sample);
  nb::list results;
  for (std::size_t i = 0; i < images.size(); ++i) results.append(outcome(sample, i));
  return results;
}

using Content = std::pair<nb::object, std::optional<tr::Role>>;

std::vector<Content> run_items(const tr::Transform& transform, const std::vector<Content>& contents,
                               std::uint64_t position, std::uint64_t index, Trace* trace) {
  std::vector<tr::Item> before;
  before.reserve(contents.size());
  for (const auto& [content, role] : contents) {
    before.push_back(role && nb::isinstance<tr::Coordinates>(content)
                         ? tr::Item::of(nb::cast<tr::Coordinates>(content), *role)
                         : tr::Item{nb::cast<Image>(content), role});
    before.back().sharing = tr::Sharing::Object;
  }
  tr::Sample sample{.items = before, .position = position, .index = index, .trace = trace};
  tr::run_on_sample(transform, sample);
  std::vector<Content> results;
  results.reserve(before.size());
  for (std::size_t i = 0; i < before.size(); ++i) {
    const tr::Item& item = sample.items[i];
    nb::object content = item.coordinates ? nb::none() : outcome(sample, i);
    if (item.coordinates != before[i].coordinates) content = nb::cast(*item.coordinates, nb::rv_policy::copy);
    results.emplace_back(std::move(content), item.target);
  }
  return results;
}

Batch run_batch(const tr::Transform& transform, const Batch& batch, std::uint64_t position,
                std::uint64_t index, Trace* trace) {
  return without_gil([&] { return tr::run_on_batch(transform, batch, draws_at(position, index, trace)); });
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

  nb::class_<Trace>(module, "Trace")
      .def(nb::init<>())
      .def(
          "draws",
          [](const Trace& trace) {
            nb::list draws;
            for (const tr::Draw& draw : trace.draws) {
              draws.append(nb::make_tuple(draw.transform, draw.sample, draw.parameters));
            }
            return draws;
          },
          "The transform, the sample's index and the parameters of each draw.",
          nb::sig("def draws(self) -> list[tuple[str, int, list[tuple[str, float]]]]"));

  nb::class_<Shared>(module, "Shared")
      .def_prop_ro("node", [](const Shared& self) { return self.image; })
      .def_prop_ro(
          "is_input", [](const Shared& self) { return self.sharing == tr::Sharing::Object; },
          "Whether the result is the input itself.")
      .def_prop_ro(
          "corner",
          [](const Shared& self) {
            return self.sharing == tr::Sharing::Nothing ? std::nullopt
                                                        : std::optional(std::pair(self.left, self.top));
          },
          "The left and top of the result in the input, unless it has memory of its own.")
      .def_prop_ro(
          "writes", [](const Shared& self) { return self.writes; },
          "The left, top and pixels of each write to the input, in order.");

  const auto position = nb::arg("position");
  const auto index = nb::arg("index");
  const auto trace = nb::arg("trace").none();
  nb::class_<tr::Transform>(module, "Step")
      .def_prop_ro(
          "positions", [](const tr::Transform& self) { return tr::Step::of(self).positions; },
          "How many positions its draws use.")
      .def("run_sample", &run_sample, nb::arg("nodes"), position, index, trace,
           "Gives None for a node that is passed on.",
           nb::sig("def run_sample(self, nodes: collections.abc.Sequence[Node], position: int, index: int, "
                   "trace: headrace._core.transforms.Trace | None) -> list[Node | "
                   "headrace._core.transforms.Shared | None]"))
      .def("run_items", &run_items, nb::arg("items"), position, index, trace,
           "As `run_sample`, with a role for each item that is no image.",
           nb::sig("def run_items(self, items: collections.abc.Sequence[tuple[Node | "
                   "headrace._core.transforms.Coordinates, headrace._core.transforms.Role | None]], "
                   "position: int, index: int, trace: headrace._core.transforms.Trace | None) -> "
                   "list[tuple[typing.Any, headrace._core.transforms.Role | None]]"))
      .def("run_batch", &run_batch, nb::arg("batch"), position, index, trace);

  module.def("derive", &derive);
  module.def("first_position", &tr::first_position);
  module.def("compose", &tr::compose);
  module.def("by_role", [](const std::vector<tr::Transform>& steps) {
    auto transforms = tr::PerRole<tr::Transform>::all(steps.at(0));
    for (std::size_t role = 0; role < tr::kRoles; ++role) transforms.values.at(role) = steps.at(role);
    return tr::by_role(std::move(transforms));
  });
  module.def("in_place", &tr::in_place);
  module.def("unrecordable", &tr::unrecordable);
}

void bind_targets(nb::module_& module) {
  nb::enum_<tr::Role>(module, "Role")
      .value("mask", tr::Role::Mask)
      .value("tv_mask", tr::Role::TvMask)
      .value("boxes", tr::Role::Boxes)
      .value("keypoints", tr::Role::KeyPoints)
      .value("label", tr::Role::Label);
  nb::class_<tr::Coordinates>(
      module, "Coordinates",
      "Boxes, or keypoints if `format` is empty. Without values, it lists the calls that would move it.")
      .def(
          "__init__",
          [](tr::Coordinates* self, std::array<int, 2> canvas, std::optional<std::vector<double>> values,
             std::string dtype, std::string format, bool clamps) {
            if (values && values->size() % (format.empty() ? 2 : 4) != 0)
              throw std::invalid_argument("a box needs 4 numbers and a keypoint 2; check the shape");
            new (self) tr::Coordinates{{canvas[1], canvas[0]},
                                       values.value_or(std::vector<double>{}),
                                       std::move(dtype),
                                       std::move(format),
                                       clamps,
                                       !values};
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def_prop_ro(
          "canvas_size",
          [](const tr::Coordinates& self) { return std::pair(self.canvas.height, self.canvas.width); })
      .def_ro("values", &tr::Coordinates::values)
      .def_ro("dtype", &tr::Coordinates::dtype)
      .def_ro("format", &tr::Coordinates::format)
      .def_ro("deferred", &tr::Coordinates::deferred)
      .def("valid", &tr::Coordinates::valid)
      .def(
          "calls",
          [](const tr::Coordinates& self) {
            nb::list calls;
            for (const auto& [function, numbers, word, fill] : self.calls)
              calls.append(nb::make_tuple(function, numbers, word, fill));
            return calls;
          },
          "The name, numbers, word and fill for each of torchvision's functions.",
          nb::sig("def calls(self) -> list[tuple[str, list[float], str, list[float]]]"));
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
  nb::module_ module = parent.def_submodule(
      "transforms", "Sizes are (height, width). Values per role are in the order of `Role`.");
  bind_running(module);
  bind_targets(module);
  bind_geometry_transforms(module);
  bind_conversion(module);
  bind_colour_transforms(module);
  bind_policy_transforms(module);
}

}  // namespace headrace::bindings
