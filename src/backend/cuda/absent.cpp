// Takes the place of the CUDA back end in a build without nvcc.
#include "backend/cuda/cuda.hpp"

namespace headrace::cuda {
namespace {

[[noreturn]] void refuse_gpu() {
  refuse<DeviceError>(
      "this build of Headrace has no GPU support; use the CPU, or build it again with nvcc on the PATH");
}

}  // namespace

bool is_built() { return false; }
int gpu_count() { return 0; }
void check_ordinal(int /*ordinal*/) { refuse_gpu(); }
std::uintptr_t current_context() { return 0; }
ContextPlace locate_context(std::uintptr_t /*context*/) { refuse_gpu(); }
std::uintptr_t context_of_stream(std::uintptr_t /*stream*/) { refuse_gpu(); }
MemoryPlace locate_memory(Address /*address*/) { refuse_gpu(); }
std::string gpu_name(int /*ordinal*/) { refuse_gpu(); }
Backend& backend(const Device& /*device*/) { refuse_gpu(); }
std::shared_ptr<void> enter(const Device& /*device*/) { refuse_gpu(); }
std::shared_ptr<void> make_stream(const Device& /*device*/) { refuse_gpu(); }
void synchronize(const Device& /*device*/, std::uintptr_t /*stream*/) { refuse_gpu(); }

}  // namespace headrace::cuda
