// Streams and events. All work is complete when its call returns, so only ownership is left to check.
#include "driver/state.hpp"

using namespace sim;

namespace {

Context& event_context(CUevent event) { return *find(state().events, event, "event").context; }

}  // namespace

Context& sim::stream_context(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
    return current_context();
  return *find(state().streams, stream, "stream").context;
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return call(__func__, [&] {
    Context& context = current_context();
    require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    output(stream) = add(state().streams, Owned{&context});
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream) {
  return call(__func__, [&] {
    require(state().streams.erase(stream) == 1, CUDA_ERROR_INVALID_HANDLE, "unknown or destroyed stream");
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return call(__func__, [&] { output(context) = stream_context(stream).handle(); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  // The real driver does not notice a fork here, at least for an idle stream.
  if (state().forked) return CUDA_SUCCESS;
  return call(__func__, [&] { stream_context(stream); });
}

CUresult cuStreamQuery(CUstream stream) {
  return call(__func__, [&] { stream_context(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return call(__func__, [&] {
    stream_context(stream);
    event_context(event);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return call(__func__, [&] { output(event) = add(state().events, Owned{&current_context()}); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call(__func__, [&] {
    const Context& context = stream_context(stream);
    require_same("the event", event_context(event), "the stream", context);
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return call(__func__,
              [&] { require_same("the event", event_context(event), "the work", find_context(context)); });
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
  return call(__func__, [&] {
    find_context(context);
    event_context(event);
  });
}

CUresult cuEventQuery(CUevent event) {
  return call(__func__, [&] { event_context(event); });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(__func__, [&] { event_context(event); });
}

CUresult cuEventDestroy(CUevent event) {
  return call(__func__, [&] {
    require(state().events.erase(event) == 1, CUDA_ERROR_INVALID_HANDLE, "unknown or destroyed event");
  });
}
