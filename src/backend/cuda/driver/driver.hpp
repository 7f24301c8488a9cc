// The CUDA driver, loaded when a GPU is first asked for.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>

namespace headrace::cuda {

// cuda.h renames some of these to a later version, such as cuMemAlloc_v2, in the table as in its uses.
#define HEADRACE_DRIVER_FUNCTIONS(X) \
  X(cuCtxEnablePeerAccess)           \
  X(cuCtxGetCurrent)                 \
  X(cuCtxGetDevice)                  \
  X(cuCtxGetId)                      \
  X(cuCtxGetStreamPriorityRange)     \
  X(cuCtxPopCurrent)                 \
  X(cuCtxPushCurrent)                \
  X(cuCtxSynchronize)                \
  X(cuDeviceCanAccessPeer)           \
  X(cuDeviceGetAttribute)            \
  X(cuDeviceGetCount)                \
  X(cuDeviceGetName)                 \
  X(cuDeviceGetUuid_v2)              \
  X(cuDevicePrimaryCtxGetState)      \
  X(cuDevicePrimaryCtxRelease)       \
  X(cuDevicePrimaryCtxRetain)        \
  X(cuEventCreate)                   \
  X(cuEventQuery)                    \
  X(cuEventRecord)                   \
  X(cuEventSynchronize)              \
  X(cuFuncSetAttribute)              \
  X(cuGetErrorName)                  \
  X(cuInit)                          \
  X(cuLaunchKernel)                  \
  X(cuMemAddressFree)                \
  X(cuMemAddressReserve)             \
  X(cuMemAlloc)                      \
  X(cuMemCreate)                     \
  X(cuMemExportToShareableHandle)    \
  X(cuMemFree)                       \
  X(cuMemFreeHost)                   \
  X(cuMemGetAllocationGranularity)   \
  X(cuMemHostAlloc)                  \
  X(cuMemImportFromShareableHandle)  \
  X(cuMemMap)                        \
  X(cuMemRelease)                    \
  X(cuMemSetAccess)                  \
  X(cuMemUnmap)                      \
  X(cuMemcpyDtoDAsync)               \
  X(cuMemcpyDtoHAsync)               \
  X(cuMemcpyHtoDAsync)               \
  X(cuMemcpyPeerAsync)               \
  X(cuModuleGetFunction)             \
  X(cuModuleLoadData)                \
  X(cuPointerGetAttribute)           \
  X(cuStreamCreateWithPriority)      \
  X(cuStreamGetCtx)                  \
  X(cuStreamIsCapturing)             \
  X(cuStreamSynchronize)             \
  X(cuStreamWaitEvent)               \
  X(cuThreadExchangeStreamCaptureMode)

// We can do without these. Where the driver lacks one, it gives CUDA_ERROR_NOT_SUPPORTED.
#define HEADRACE_OPTIONAL_DRIVER_FUNCTIONS(X) \
  X(cuFuncGetAttribute)                       \
  X(cuLaunchKernelEx)                         \
  X(cuMemHostRegister)                        \
  X(cuMemHostUnregister)                      \
  X(cuMemcpy2DAsync)                          \
  X(cuStreamGetGreenCtx)                      \
  X(cuStreamGetId)

struct Driver {
#define HEADRACE_DECLARE(name) decltype(&::name) name = nullptr;
  HEADRACE_DRIVER_FUNCTIONS(HEADRACE_DECLARE)
  HEADRACE_OPTIONAL_DRIVER_FUNCTIONS(HEADRACE_DECLARE)
#undef HEADRACE_DECLARE
};

/// The started driver. Throws DeviceError, with the cause and the fix, where there is no GPU to use.
const Driver& driver();

/// Where this library has tried to start the driver: nowhere, in this process, or before a fork.
enum class DriverStart : std::uint8_t { NotByUs, Here, InParent };
DriverStart driver_start();

/// Throws DeviceError, or OutOfMemoryError, unless `result` is success. `action` completes "cannot".
void check(CUresult result, const char* action);

/// Whether work cannot be queued on a stream since a graph is being captured: on that stream, or, for the
/// legacy stream, on one that synchronises with it. Asking leaves the capture valid.
bool is_in_capture(CUstream stream);

/// While it lives, this thread may allocate, free and wait although a graph is being captured in the process.
/// In the default mode each of those fails, and invalidates the capture.
class RelaxedCapture {
 public:
  RelaxedCapture() : driver_(driver()) { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Makes a context current in relaxed mode, and then restores the caller's, also where that was none.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) : driver_(driver()) {
    check(driver_.cuCtxPushCurrent(context), "enter the CUDA context");
    relaxed_.emplace();
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    relaxed_.reset();
    CUcontext left = nullptr;
    driver_.cuCtxPopCurrent(&left);
  }

 private:
  const Driver& driver_;
  std::optional<RelaxedCapture> relaxed_;
};

template <class Handle>
Handle as_handle(std::uintptr_t value) {
  return reinterpret_cast<Handle>(value);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace headrace::cuda
