// What the launcher, the doctor and `trace` need to know and do.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "backend/cuda/cuda.hpp"
#include "bindings/bindings.hpp"
#include "core/cores.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::bindings {

void bind_machine(nb::module_& module) {
  const nb::call_guard<GilReleased> released;
  nb::class_<cuda::Gpu>(module, "Gpu", "A GPU or MIG instance of the machine, visible or not.")
      .def_ro("uuid", &cuda::Gpu::uuid)
      .def_ro("name", &cuda::Gpu::name)
      .def_ro("physical_index", &cuda::Gpu::physical_index)
      .def_ro("memory", &cuda::Gpu::memory);
  module.def("devices", devices, released,
             "The visible GPUs. It does not start CUDA in this process, so you can still fork or change "
             "CUDA_VISIBLE_DEVICES.\n\n"
             "It reads NVML, and asks a short-lived subprocess where only CUDA knows: with unlike GPUs, with "
             "MIG, or without NVML. Once the process has started CUDA, CUDA's list holds.");
  module.def(
      "machine_gpus", [] { return cuda::machine().gpus; }, released);
  module.def(
      "driver_release", [] { return cuda::machine().driver_release; }, released);
  module.def("driver_cuda_version", cuda::driver_cuda_version, released);
  module.def("share_of_cores", share_of_cores);
  module.def("relax_capture_mode", cuda::relax_capture_mode, released);
  module.def("work_ahead", work_ahead,
             "Has this thread's later calls spare processor time, though they take longer.");
  nb::enum_<cuda::Routing>(module, "Routing", "Where the files go that either the host or a GPU can decode.")
      .value("BY_COST", cuda::Routing::ByCost)
      .value("GPU", cuda::Routing::Gpu)
      .value("HOST", cuda::Routing::Host)
      .value("SHARED", cuda::Routing::Shared);
  module.def("set_routing", cuda::set_routing, "For tests and benchmarks.");
  module.def("decoded_loads", cuda::decoded_loads, "How many sources each decoder has loaded for a GPU.");
  module.def("push_range", push_range);
  module.def("pop_range", pop_range);
}

}  // namespace headrace::bindings
