// Takes the place of the CUDA back end in a build without nvcc.
#include "backend/cuda/cuda.hpp"
#include "core/process.hpp"

namespace headrace::cuda {
namespace {

[[noreturn]] void refuse_gpu() {
  refuse<DeviceError>(
      "this build of Headrace has no GPU support; use the CPU, or build it again with nvcc on the PATH");
}

}  // namespace

bool is_built() { return false; }
bool needs_host_decoder(const Source& source) { return source.encoded() != nullptr; }
void set_routing(Routing /*wanted*/) {}
std::map<std::string, std::uint64_t> decoded_loads() { return {}; }
std::map<std::string, std::uint64_t> video_counts() { return {}; }
VideoSupport video_support(const Device& /*device*/) { refuse_gpu(); }
int gpu_count() { return 0; }
void check_ordinal(int /*ordinal*/) { refuse_gpu(); }
std::uintptr_t current_context() { return 0; }
ContextPlace locate_context(std::uintptr_t /*context*/) { refuse_gpu(); }
std::optional<Device> device_of_stream(std::uintptr_t /*stream*/) { refuse_gpu(); }
void refuse_capture(std::uintptr_t /*stream*/) { refuse_gpu(); }
void relax_capture_mode() {}
MemoryPlace locate_memory(Address /*address*/) { refuse_gpu(); }
std::vector<Gpu> visible_gpus() { return {}; }
std::optional<int> driver_cuda_version() { return std::nullopt; }
void refuse_missing_gpu(const std::string& /*wanted*/) { refuse_gpu(); }
const Machine& machine() { return process_local<Machine>(); }
Backend& backend(const Device& /*device*/) { refuse_gpu(); }
bool is_used(const Device& /*device*/) { refuse_gpu(); }
void stop_background_work() {}
std::optional<SharedMemory> share(const std::shared_ptr<Storage>& /*from*/, Extent /*extent*/) {
  refuse_gpu();
}
int ordinal_of(const SharedMemory& /*shared*/) { refuse_gpu(); }
std::shared_ptr<Storage> receive(const SharedMemory& /*shared*/, const Device& /*device*/) { refuse_gpu(); }
std::shared_ptr<void> enter(const Device& /*device*/) { refuse_gpu(); }
std::shared_ptr<void> make_stream(const Device& /*device*/) { refuse_gpu(); }
void synchronize(const Device& /*device*/, std::uintptr_t /*stream*/) { refuse_gpu(); }

}  // namespace headrace::cuda
