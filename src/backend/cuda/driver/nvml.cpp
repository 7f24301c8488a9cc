// Reads the machine's GPUs from NVML, which comes with the driver. Not every toolkit has its header.
#include <dlfcn.h>

#include <array>
#include <mutex>

#include "backend/cuda/cuda.hpp"
#include "core/process.hpp"

namespace headrace::cuda {
namespace {

class Nvml {
 public:
  Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)), started_(call("nvmlInit_v2")) {}
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (started_) call("nvmlShutdown");
  }

  Machine read() const {
    Machine found;
    unsigned count = 0;
    if (!started_ || !call("nvmlDeviceGetCount_v2", &count)) return found;
    found.driver_release = text("nvmlSystemGetDriverVersion");
    found.plain = true;
    for (unsigned index = 0; index < count; ++index) {
      // A cgroup may deny a GPU that NVML counts.
      void* gpu = nullptr;
      const bool readable = call("nvmlDeviceGetHandleByIndex_v2", index, &gpu) && add(found, gpu, index);
      if (!readable || add_instances(found, gpu, index)) found.plain = false;
    }
    return found;
  }

 private:
  template <class... Args>
  bool call(const char* name, Args... args) const {
    void* function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    return function != nullptr && reinterpret_cast<int (*)(Args...)>(function)(args...) == 0;
  }

  template <class... Args>
  std::string text(const char* name, Args... args) const {
    std::array<char, 128> buffer{};
    return call(name, args..., buffer.data(), unsigned{buffer.size() - 1}) ? buffer.data() : "";
  }

  bool add(Machine& found, void* gpu, unsigned index) const {
    const std::string uuid = text("nvmlDeviceGetUUID", gpu);
    if (uuid.empty()) return false;
    found.gpus.push_back({uuid, text("nvmlDeviceGetName", gpu), static_cast<int>(index)});
    std::array<unsigned long long, 3> total_free_used{};
    if (call("nvmlDeviceGetMemoryInfo", gpu, total_free_used.data()))
      found.gpus.back().memory = total_free_used[0];
    return true;
  }

  // Returns whether the GPU is in MIG mode.
  bool add_instances(Machine& found, void* gpu, unsigned index) const {
    unsigned mode = 0;
    unsigned pending = 0;
    if (!call("nvmlDeviceGetMigMode", gpu, &mode, &pending) || mode == 0) return false;
    unsigned slots = 0;
    call("nvmlDeviceGetMaxMigDeviceCount", gpu, &slots);
    for (unsigned slot = 0; slot < slots; ++slot) {
      void* instance = nullptr;
      if (call("nvmlDeviceGetMigDeviceHandleByIndex", gpu, slot, &instance)) add(found, instance, index);
    }
    return true;
  }

  void* library_;
  bool started_;
};

struct KnownMachine {
  std::once_flag once;
  Machine value;
};

}  // namespace

const Machine& machine() {
  KnownMachine& known = process_local<KnownMachine>();
  std::call_once(known.once, [&] { known.value = Nvml().read(); });
  return known.value;
}

}  // namespace headrace::cuda
