#include "backend/cuda/handles.hpp"

namespace headrace::cuda {

std::optional<unsigned long long> id_of(CUcontext context) {
  unsigned long long id = 0;
  return driver().cuCtxGetId(context, &id) == CUDA_SUCCESS ? std::optional(id) : std::nullopt;
}

bool has_passed(const Event& event) {
  const CUresult result = event ? driver().cuEventQuery(event.get()) : CUDA_SUCCESS;
  if (result != CUDA_ERROR_NOT_READY) check(result, "finish the GPU's work");
  return result == CUDA_SUCCESS;
}

void wait_on_host(const Event& event) {
  if (event) check(driver().cuEventSynchronize(event.get()), "finish the GPU's work");
}

void wait_on_stream(CUstream stream, const Event& event) {
  if (event) check(driver().cuStreamWaitEvent(stream, event.get(), 0), "order a stream after earlier work");
}

Event Handles::event() {
  return events_.take([] {
    CUevent made = nullptr;
    // A thread that waits for the GPU sleeps, and leaves its core to the model and the workers.
    check(driver().cuEventCreate(&made, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC), "create an event");
    return made;
  });
}

Event Handles::mark(CUstream stream) {
  Event marked = event();
  check(driver().cuEventRecord(marked.get(), stream), "record an event on the stream");
  return marked;
}

Event Handles::mark_everything() {
  const ContextScope scope(context_);
  Event marked = event();
  check(driver().cuCtxRecordEvent(context_, marked.get()), "record an event on the context");
  return marked;
}

std::shared_ptr<CUstream_st> Handles::stream() {
  return streams_.take([] {
    CUstream made = nullptr;
    check(driver().cuStreamCreateWithPriority(&made, CU_STREAM_NON_BLOCKING, 0), "create a stream");
    return made;
  });
}

}  // namespace headrace::cuda
