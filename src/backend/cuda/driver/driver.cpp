#include "backend/cuda/driver/driver.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "backend/cuda/cuda.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"

#define HEADRACE_QUOTE(text) #text
#define HEADRACE_SYMBOL(name) HEADRACE_QUOTE(name)

namespace headrace::cuda {
namespace {

constexpr const char* kForked =
    "this process was forked after its parent had started CUDA, so it cannot use a GPU; start it with the "
    "'spawn' method or with headrace.launch or headrace.Process, or pass device='cpu'";

// Machine code runs on every driver for its major version of CUDA.
constexpr int kOldestCuda = CUDA_VERSION / 1000 * 1000;
constexpr int kOldestDriver = kOldestCuda == 12000 ? 525 : 580;

std::string too_old(int version) {
  return fmt::format(
      "the NVIDIA driver supports CUDA {}.{}, but this build needs driver {} or later (CUDA {}.0); update "
      "the "
      "driver, {}or pass device='cpu'",
      version / 1000, version % 1000 / 10, kOldestDriver, kOldestCuda / 1000,
      version >= 12000 ? "build Headrace with CUDA 12.8, " : "");
}

// The fork depth, plus one, of the first process in which we started the driver. Its children must not
// even call cuInit, since one of the driver's threads may have held a lock at the fork.
constinit std::atomic<unsigned> started_at{0};

struct State {
  std::once_flag once;
  Driver functions;
  int gpu_count = 0;
  /// Why no GPU can be used, or empty.
  std::string problem;
  /// The problem is only that there is no GPU, so the CPU is a fair default.
  bool no_gpu = false;
  std::atomic<bool> tried = false;

  void start() {
    unsigned first = 0;
    if (!started_at.compare_exchange_strong(first, fork_depth() + 1) && first != fork_depth() + 1) {
      problem = kForked;
      return;
    }
    if (load()) initialise();
    tried = true;
    if (no_gpu) started_at = 0;
  }

  bool load() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      no_gpu = true;
      problem = "no NVIDIA driver was found (libcuda.so.1); install one, or pass device='cpu'";
      return false;
    }
    const char* missing = nullptr;
#define HEADRACE_LOAD(name) \
  functions.name = reinterpret_cast<decltype(&::name)>(dlsym(library, HEADRACE_SYMBOL(name)));
#define HEADRACE_REQUIRE(name) HEADRACE_LOAD(name) missing = functions.name != nullptr ? missing : #name;
#define HEADRACE_TRY(name) \
  HEADRACE_LOAD(name)      \
  if (functions.name == nullptr) functions.name = [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; };
    HEADRACE_DRIVER_FUNCTIONS(HEADRACE_REQUIRE)
    HEADRACE_OPTIONAL_DRIVER_FUNCTIONS(HEADRACE_TRY)
#undef HEADRACE_TRY
#undef HEADRACE_REQUIRE
#undef HEADRACE_LOAD
    if (const int version = driver_cuda_version().value_or(0); version != 0 && version < kOldestCuda) {
      problem = too_old(version);
    } else if (missing != nullptr) {
      problem = fmt::format("the NVIDIA driver has no {}; install driver {} or later, or pass device='cpu'",
                            missing, kOldestDriver);
    }
    return functions.cuInit != nullptr;
  }

  void initialise() {
    CUresult result = functions.cuInit(0);
    if (result == CUDA_SUCCESS && problem.empty()) result = functions.cuDeviceGetCount(&gpu_count);
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
    const std::string hint =
        visible != nullptr ? fmt::format(" (CUDA_VISIBLE_DEVICES is '{}')", visible) : "";
    no_gpu = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
    if (no_gpu) {
      problem = fmt::format("no GPU is visible{}; pass device='cpu' to use the CPU", hint);
    } else if (result == CUDA_ERROR_NOT_INITIALIZED) {
      problem = kForked;
    } else if (result != CUDA_SUCCESS && problem.empty()) {
      problem =
          fmt::format("the NVIDIA driver cannot start: {}{}; run 'headrace doctor', or pass device='cpu'",
                      name_of(result), hint);
    }
  }

  const char* name_of(CUresult result) const {
    const char* name = nullptr;
    return functions.cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown error";
  }
};

const State& state() {
  State& local = process_local<State>();
  std::call_once(local.once, [&] { local.start(); });
  return local;
}

}  // namespace

bool is_built() { return true; }

const Driver& driver() {
  const State& started = state();
  if (!started.problem.empty()) throw DeviceError(started.problem);
  return started.functions;
}

DriverStart driver_start() {
  if (const unsigned first = started_at; first != 0 && first != fork_depth() + 1)
    return DriverStart::InParent;
  return process_local<State>().tried ? DriverStart::Here : DriverStart::NotByUs;
}

int gpu_count() {
  if (!state().no_gpu) driver();
  return state().gpu_count;
}

bool is_in_capture(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  // Any other error comes again from the stream's next use.
  const CUresult result = driver().cuStreamIsCapturing(stream, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE);
}

void refuse_capture(std::uintptr_t stream) {
  if (!is_in_capture(as_handle<CUstream>(stream))) return;
  if (stream == 0 || as_handle<CUstream>(stream) == CU_STREAM_LEGACY) {
    refuse<DeviceError>(
        "the default stream cannot be used while a blocking stream captures a CUDA graph; pass another "
        "stream, "
        "such as hr.Stream(), or capture on a non-blocking one");
  }
  refuse<DeviceError>(
      "the stream is capturing a CUDA graph, and Headrace's work cannot be part of one; fill the graph's "
      "input "
      "before each replay, with out=");
}

void relax_capture_mode() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver().cuThreadExchangeStreamCaptureMode(&mode);
}

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) refuse<OutOfMemoryError>("cannot {}: out of memory", action);
  refuse<DeviceError>("cannot {}: {}", action, state().name_of(result));
}

}  // namespace headrace::cuda
