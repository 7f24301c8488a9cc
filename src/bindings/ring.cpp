#include "runtime/ring.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include "bindings/arguments.hpp"

namespace headrace::bindings {
namespace {

using PlaceNumbers = std::array<std::size_t, 4>;

Ring::Place to_place(const PlaceNumbers& numbers) { return {numbers[0], numbers[1], numbers[2], numbers[3]}; }

}  // namespace

void bind_ring(nb::module_& module) {
  nb::class_<Ring>(module, "Ring",
                   "One process's end of a shared-memory file that carries batches from a worker.")
      .def(nb::init<int, std::size_t>())
      .def_ro_static("SLOTS", &Ring::kSlots, "How many batches can be on their way at once.")
      .def(
          "start_worker",
          [](nb::pointer_and_handle<Ring> self) {
            self.h.inc_ref();
            self.p->start_worker();
          },
          "Makes this process the sender, which reads image files into the ring from now on.")
      .def(
          "send",
          [](Ring& self, const Batch& batch, const nb::bytes& attached) -> std::optional<PlaceNumbers> {
            const SharedBytes shared = share_bytes(attached);
            const auto place = without_gil([&] { return self.send(batch, shared.bytes); });
            if (!place) return std::nullopt;
            return PlaceNumbers{place->slot, place->offset, place->batch_bytes, place->attached_bytes};
          },
          "Returns the batch's place, or None where there is no room.")
      .def("reclaim", &Ring::reclaim)
      .def(
          "receive",
          [](const Ring& self, const PlaceNumbers& place, nb::handle owner) {
            const std::shared_ptr<void> held = owner.is_none() ? nullptr : hold(owner);
            auto [batch, attached] = without_gil([&] { return self.receive(to_place(place), held); });
            return nb::make_tuple(std::move(batch), nb::bytes(attached.bytes.data(), attached.bytes.size()));
          },
          nb::arg("place"), nb::arg("owner") = nb::none(),
          "The batch points into the ring. Its sources keep their place there, and keep `owner` alive.",
          nb::sig("def receive(self, place: collections.abc.Sequence[int], owner: object = None) -> "
                  "tuple[Batch, bytes]"));
}

}  // namespace headrace::bindings
