// As much of CUDA's runtime as torch needs to choose a GPU, allocate, copy and order streams, on the
// simulated driver. Preloading it hides those functions of the real runtime. None of torch's kernels can run.
#include <cuda.h>

namespace {

// As in CUDA 12 and later, the current device is that of the driver's current context.
int current_device() {
  CUcontext context = nullptr;
  CUdevice device = 0;
  cuInit(0);
  if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr) cuCtxGetDevice(&device);
  return device;
}

}  // namespace

// The runtime's error codes are the driver's numbers.
extern "C" {

int cudaSetDevice(int device) {
  CUcontext context = nullptr;
  cuInit(0);
  const CUresult result = cuDevicePrimaryCtxRetain(&context, device);
  return result == CUDA_SUCCESS ? cuCtxSetCurrent(context) : result;
}

// Most calls make the current device's context.
static void start() { cudaSetDevice(current_device()); }

int cudaGetDevice(int* device) { return *device = current_device(), 0; }
int cudaGetDeviceCount(int* count) { return cuInit(0), cuDeviceGetCount(count); }
int cudaDriverGetVersion(int* version) { return cuDriverGetVersion(version); }
int cudaGetLastError() { return 0; }
int cudaGetDeviceProperties() { return 0; }
int cudaGetDeviceProperties_v2() { return 0; }
int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) { return *least = 0, *greatest = -5, 0; }
int cudaThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return cuThreadExchangeStreamCaptureMode(mode);
}

int cudaMalloc(CUdeviceptr* address, size_t size) { return start(), cuMemAlloc(address, size); }
int cudaFree(CUdeviceptr address) { return start(), cuMemFree(address); }
int cudaMemGetInfo(size_t* available, size_t* total) { return start(), cuMemGetInfo(available, total); }
int cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  return start(), cuMemHostAlloc(pointer, size, flags);
}
int cudaFreeHost(void* pointer) { return start(), cuMemFreeHost(pointer); }

int cudaMemcpyAsync(void* to, const void* from, size_t size, int kind, CUstream stream) {
  constexpr int kHostToDevice = 1, kDeviceToHost = 2;
  const auto target = reinterpret_cast<CUdeviceptr>(to), source = reinterpret_cast<CUdeviceptr>(from);
  start();
  if (kind == kHostToDevice) return cuMemcpyHtoDAsync(target, from, size, stream);
  if (kind == kDeviceToHost) return cuMemcpyDtoHAsync(to, source, size, stream);
  return cuMemcpyDtoDAsync(target, source, size, stream);
}

int cudaPointerGetAttributes(int* attributes, CUdeviceptr address) {
  // The kind of memory comes first, in the driver's numbers, and then the device.
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* answers[] = {attributes, attributes + 1};
  return cuInit(0), cuPointerGetAttributes(2, asked, answers, address);
}

int cudaStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return start(), cuStreamCreateWithPriority(stream, flags, priority);
}
int cudaStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return start(), cuStreamIsCapturing(stream, status);
}
int cudaStreamSynchronize(CUstream stream) { return start(), cuStreamSynchronize(stream); }
int cudaStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return start(), cuStreamWaitEvent(stream, event, flags);
}

int cudaEventCreateWithFlags(CUevent* event, unsigned flags) { return start(), cuEventCreate(event, flags); }
int cudaEventRecord(CUevent event, CUstream stream) { return start(), cuEventRecord(event, stream); }
int cudaEventRecordWithFlags(CUevent event, CUstream stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}
int cudaEventQuery(CUevent event) { return cuEventQuery(event); }
int cudaEventSynchronize(CUevent event) { return cuEventSynchronize(event); }
int cudaEventDestroy(CUevent event) { return cuEventDestroy(event); }

}  // extern "C"
