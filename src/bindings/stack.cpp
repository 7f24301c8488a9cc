#include "runtime/stack.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arrays.hpp"
#include "bindings/signals.hpp"
#include "core/dtype.hpp"
#include "core/errors.hpp"
#include "core/storage.hpp"
#include "runtime/fallback_decoder.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

Layout stack_layout(std::string_view name) {
  return named<Layout>(std::array<std::string_view, 2>{"NCHW", "NHWC"}, name, "stack: layout");
}

OnError to_on_error(std::string_view name) {
  return named<OnError>(std::array<std::string_view, 2>{"raise", "zeros"}, name, "on_error");
}

Tensor stack_batch(const Batch& batch, nb::handle device, nb::handle stream, nb::handle dtype,
                   std::string_view layout, std::optional<double> pad, nb::handle out,
                   std::string_view on_error) {
  StackOptions options{to_device(device), to_stream(stream),    to_dtype(dtype), stack_layout(layout), pad,
                       std::nullopt,      to_on_error(on_error)};
  if (!out.is_none()) options.out = import_array(out, options.stream, Access::Write, "stack: out");
  return interruptibly([&] { return stack(batch, options); });
}

std::vector<Tensor> compute_batch(const Batch& batch, nb::handle device, nb::handle stream, nb::handle dtype,
                                  std::string_view layout, std::string_view on_error) {
  const ComputeOptions options{
      to_device(device), to_stream(stream), to_dtype(dtype),
      named<Layout>(std::array<std::string_view, 2>{"CHW", "HWC"}, layout, "compute: layout"),
      to_on_error(on_error)};
  return interruptibly([&] { return compute(batch, options); });
}

nb::list stack_all(const std::vector<const Batch*>& batches, const std::vector<nb::handle>& outs,
                   const std::vector<std::optional<double>>& pads, nb::handle stream,
                   std::string_view on_error) {
  const Stream queue = to_stream(stream);
  const OnError policy = to_on_error(on_error);
  std::vector<StackRequest> requests;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const nb::handle out = outs.at(i);
    requests.push_back({*batches[i],
                        PyCapsule_CheckExact(out.ptr())
                            ? import_capsule(out, queue, "stack: out")
                            : import_array(out, queue, Access::Write, "stack: out"),
                        Layout::ChannelsFirst, pads.at(i)});
  }
  interruptibly([&] { stack_into(requests, queue, policy); });
  nb::list failures;
  for (const StackRequest& request : requests) failures.append(to_python(request.out.failures()));
  return failures;
}

std::vector<Decoded> decode_with_pillow(const std::vector<Image>& sources) {
  const GilHeld gil;
  std::vector<Decoded> decoded;
  const nb::object answers = nb::module_::import_("headrace._io._pillow").attr("decode_sources")(sources);
  for (const nb::handle answer : answers)
    decoded.push_back(nb::isinstance<Image>(answer) ? Decoded(nb::cast<Image>(answer)) : from_text(answer));
  return decoded;
}

}  // namespace

void bind_stack(nb::module_& module) {
  set_fallback_decoder(decode_with_pillow);
  module.def("stack", stack_batch, "batch"_a, "device"_a.none(), "stream"_a.none(), "dtype"_a.none(),
             "layout"_a, "pad"_a.none(), "out"_a.none(), "on_error"_a);
  module.def("compute", compute_batch, "batch"_a, "device"_a.none(), "stream"_a.none(), "dtype"_a.none(),
             "layout"_a, "on_error"_a);
  module.def("stack_into", stack_all, "batches"_a, "outs"_a, "pads"_a, "stream"_a.none(), "on_error"_a,
             "Stacks each batch into its channels-first array in one job, so that shared sources are decoded "
             "once.\n\n"
             "Returns each batch's failures. A batch of shape () holds one image and fills a CHW array.",
             nb::sig("def stack_into(batches: collections.abc.Sequence[Batch], outs: "
                     "collections.abc.Sequence[object], pads: collections.abc.Sequence[float | None], "
                     "stream: object, on_error: str) -> list[list[DecodeError]]"));
  nb::borrow<nb::class_<Batch>>(nb::type<Batch>())
      .def(
          "stacked",
          [](const Batch& self, std::string_view layout, bool padded, nb::handle dtype) {
            const Stacked result = stacked(self, stack_layout(layout), padded);
            check_output_bytes("stack", bytes_of(result.shape, to_dtype(dtype).value_or(result.dtype)));
            return nb::make_tuple(to_python(result.shape), name_of(result.dtype));
          },
          "layout"_a = "NCHW", "padded"_a = false, "dtype"_a = nb::none(),
          "The shape and type that `stack` gives. Refuses unequal images, and too large a result.",
          nb::sig("def stacked(self, layout: str = 'NCHW', padded: bool = False, dtype: object = None) -> "
                  "tuple[tuple[int, ...], str]"));
}

}  // namespace headrace::bindings
