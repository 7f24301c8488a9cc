#include "backend/cuda/cuda.hpp"
#include "bindings/bindings.hpp"
#include "core/cores.hpp"
#include "core/environment.hpp"
#include "headrace/settings.hpp"

namespace headrace::bindings {
namespace {

struct Settings {};

void bind_settings(nb::module_& module) {
  nb::class_<Settings> type(module, "Settings",
                            "Process-wide limits. Each starts from HEADRACE_ plus its name in capitals.");
  // The values that the program has set, which are those that its children get.
  const nb::handle chosen = nb::dict().release();
  module.attr("chosen_settings") = chosen;
  const auto add = [&](const char* name, Setting setting, const char* doc) {
    type.def_prop_rw(
        name,
        [setting](const Settings&) {
          if (setting == Setting::Threads) recent_share_of_cores(true);
          return get(setting);
        },
        [setting, name, chosen](Settings&, std::int64_t value) {
          set(setting, value);
          chosen[name] = value;
        },
        doc);
  };
  add("threads", Setting::Threads,
      "Host threads for one call, the caller's included. By default, this rank's share of the cores that its "
      "CPU affinity and its cgroup's quota allow. The number of ranks is LOCAL_WORLD_SIZE, or with only "
      "LOCAL_RANK, as under Lightning, the number of GPUs, at most WORLD_SIZE.");
  add("scratch_bytes", Setting::ScratchBytes, "Working memory on a GPU, for all batches in flight.");
  add("locked_bytes", Setting::LockedBytes,
      "Loaders' shared memory that is page-locked, so that GPUs read files from it. Other files are copied "
      "first.");
  add("max_pixels", Setting::MaxPixels, "Pixels of one image, decoded or computed.");
  add("max_file_bytes", Setting::MaxFileBytes, "A file or stream that is read whole into memory.");
  add("max_scans", Setting::MaxScans, "Scans in one JPEG file.");
  add("max_output_bytes", Setting::MaxOutputBytes, "The result that one call allocates.");
  add("pillow_version", Setting::PillowVersion, "The major version of Pillow whose pixels to give.");
  module.attr("settings") = Settings{};
  if (!integer_variable("HEADRACE_PILLOW_VERSION")) {
    const nb::object parts = nb::module_::import_("PIL").attr("__version__").attr("split")(".");
    const auto part = [&](int index) { return std::stoi(nb::str(nb::object(parts[index])).c_str()); };
    // What sets the pixels of 12 apart came only with 12.2.
    set(Setting::PillowVersion, part(0) == 12 && part(1) < 2 ? 11 : part(0));
  }
}

}  // namespace
}  // namespace headrace::bindings

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace headrace::bindings;
  // Daemon threads and other libraries' arrays may rightly hold our objects when Python ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = HEADRACE_VERSION;
  module.attr("built_with_cuda") = headrace::cuda::is_built();
  bind_errors(module);
  bind_settings(module);
  bind_devices(module);
  bind_machine(module);
  bind_neighbours();
  bind_tensor(module);
  bind_node(module);
  bind_batch(module);
  bind_opening(module);
  bind_video(module);
  bind_lazy_array(module);
  bind_ring(module);
  bind_stack(module);
  bind_encoding(module);
  bind_bulk_files(module);
  bind_new_file(module);
  bind_compat_arrays(module);
  bind_transforms(module);
  bind_cvcuda(module);
  for (const char* name : {"Device", "MemoryInfo", "Stream", "Tensor"})
    module.attr(name).attr("__module__") = "headrace";
}
