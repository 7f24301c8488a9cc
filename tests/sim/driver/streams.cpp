// Streams and events. Real work is complete when its call returns. Only a test's slow work stays pending.
#include <algorithm>

#include "driver/newer_calls.hpp"
#include "driver/state.hpp"

using namespace sim;

namespace {

Event& find_event(CUevent event) { return find(state().events, event, "event"); }

bool is_pending(const Works& works) {
  return std::ranges::any_of(works, [](long work) { return state().pending.contains(work); });
}

void finish(const Works& works) {
  for (const long work : works) state().pending.erase(work);
}

// A stream or event that the host asks about, or waits for.
template <class Object>
const Works& seen_from_host(const Object& object, CUresult if_captured) {
  check_outside_capture(object.capture, if_captured);
  check_unsafe_call();
  return object.follows;
}

CUstream new_stream(Context& context, unsigned flags) {
  require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
  return add(state().streams, Stream{.context = &context, .blocking = flags == CU_STREAM_DEFAULT});
}

}  // namespace

Stream& sim::find_stream(CUstream handle) {
  if (!is_legacy(handle) && handle != CU_STREAM_PER_THREAD) return find(state().streams, handle, "stream");
  Context& context = current_context();
  const std::thread::id thread = is_legacy(handle) ? std::thread::id() : std::this_thread::get_id();
  return context.default_streams.try_emplace(thread, Stream{.context = &context}).first->second;
}

Stream& sim::use_stream(CUstream handle) {
  Stream& stream = find_stream(handle);
  if (is_legacy(handle)) check_use_of_legacy(*stream.context);
  return stream;
}

void sim::finish_work_of(const Context& context) {
  std::erase_if(state().pending, [&](const auto& entry) { return entry.second == &context; });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return call(__func__, [&] { output(stream) = new_stream(current_context(), flags); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

static CUresult create_green_stream(CUstream* stream, CUgreenCtx handle, unsigned flags, int /*priority*/) {
  return call("cuGreenCtxStreamCreate", [&] {
    Context& green = find_context(reinterpret_cast<CUcontext>(handle));
    require(green.part_of != nullptr, CUDA_ERROR_INVALID_CONTEXT, "the context is not green");
    output(stream) = new_stream(*green.part_of, flags);
    find_stream(*stream).green = &green;
  });
}
SIM_EXPORT_SINCE(12050, cuGreenCtxStreamCreate, create_green_stream);

CUresult cuStreamDestroy(CUstream stream) {
  return call(__func__, [&] {
    require(state().streams.erase(stream) == 1, CUDA_ERROR_INVALID_HANDLE, "unknown or destroyed stream");
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return call(__func__, [&] {
    const Stream& stream = find_stream(handle);
    check_outside_capture(stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    output(context) = (stream.green != nullptr ? stream.green : stream.context)->handle();
  });
}

static CUresult green_context_of(CUstream handle, CUgreenCtx* green) {
  return call("cuStreamGetGreenCtx",
              [&] { output(green) = reinterpret_cast<CUgreenCtx>(find_stream(handle).green); });
}
SIM_EXPORT_SINCE(12040, cuStreamGetGreenCtx, green_context_of);

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return call(__func__, [&] {
    check_outside_capture(find_stream(handle).capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    output(id) = reinterpret_cast<std::uintptr_t>(handle);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  // The real driver does not notice a fork here, at least for an idle stream.
  if (state().forked) return CUDA_SUCCESS;
  return call(__func__,
              [&] { finish(seen_from_host(use_stream(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)); });
}

CUresult cuStreamQuery(CUstream stream) {
  return call(__func__, [&] {
    const Works& works = seen_from_host(use_stream(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return is_pending(works) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent waited, unsigned /*flags*/) {
  return call(__func__, [&] {
    Stream& stream = use_stream(handle);
    const Event& event = find_event(waited);
    if (stream.capture != event.capture) {
      check_outside_capture(stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
      check_outside_capture(event.capture, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    }
    stream.follows.insert(event.follows.begin(), event.follows.end());
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return call(__func__, [&] { output(event) = add(state().events, Event{.context = &current_context()}); });
}

CUresult cuEventRecord(CUevent handle, CUstream on) {
  return call(__func__, [&] {
    const Stream& stream = use_stream(on);
    Event& event = find_event(handle);
    require_same("the event", *event.context, "the stream", *stream.context);
    event.follows = stream.follows;
    event.capture = stream.capture;
  });
}

static CUresult record_context(CUcontext context, CUevent event) {
  return call("cuCtxRecordEvent", [&] {
    require_same("the event", *find_event(event).context, "the work", find_context(context));
    check_use_of_whole(find_context(context));
  });
}
SIM_EXPORT_SINCE(12050, cuCtxRecordEvent, record_context);

static CUresult make_context_wait(CUcontext context, CUevent event) {
  return call("cuCtxWaitEvent", [&] {
    find_event(event);
    check_use_of_whole(find_context(context));
  });
}
SIM_EXPORT_SINCE(12050, cuCtxWaitEvent, make_context_wait);

CUresult cuEventQuery(CUevent event) {
  return call(__func__, [&] {
    const Works& works = seen_from_host(find_event(event), CUDA_ERROR_CAPTURED_EVENT);
    return is_pending(works) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(__func__, [&] { finish(seen_from_host(find_event(event), CUDA_ERROR_CAPTURED_EVENT)); });
}

CUresult cuEventDestroy(CUevent event) {
  return call(__func__, [&] {
    require(state().events.erase(event) == 1, CUDA_ERROR_INVALID_HANDLE, "unknown or destroyed event");
  });
}

/// Queues work that ends only when the host waits for it, and gives its number, or 0 for a bad stream.
extern "C" long headrace_sim_queue_slow_work(CUstream handle) {
  static long last = 0;
  long work = 0;
  call(__func__, [&] {
    Stream& stream = use_stream(handle);
    stream.follows.insert(work = ++last);
    state().pending[work] = stream.context;
  });
  return work;
}
