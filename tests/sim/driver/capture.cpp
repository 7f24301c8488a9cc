// Graph capture, as cuda.h describes it. No graph is built: a capture only stays valid, or does not.
#include <utility>

#include "driver/state.hpp"

using namespace sim;

namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// Invalidates the captures for which `conflicts` holds, and rejects the call if there is any.
template <class Conflicts>
void invalidate(Conflicts conflicts, CUresult code, const char* reason) {
  bool any = false;
  for (auto& [handle, stream] : state().streams) {
    if (stream.capture && conflicts(stream)) any = stream.capture->invalid = true;
  }
  require(!any, code, reason);
}

bool blocks_legacy(const Stream& stream, const Context& context) {
  return stream.blocking && stream.context == &context;
}

}  // namespace

void sim::check_unsafe_call() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  const auto conflicts = [](const Stream& stream) {
    const CUstreamCaptureMode mode = stream.capture->mode;
    if (stream.capture->thread == std::this_thread::get_id()) return mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  };
  invalidate(conflicts, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the thread's capture mode forbids this call");
}

void sim::check_use_of_whole(const Context& context) {
  invalidate([&](const Stream& stream) { return stream.context == &context; },
             CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream of the context is capturing");
}

void sim::check_use_of_legacy(const Context& context) {
  invalidate([&](const Stream& stream) { return blocks_legacy(stream, context); },
             CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a blocking stream of the context is capturing");
}

void sim::check_outside_capture(const std::shared_ptr<Capture>& capture, CUresult code) {
  if (capture) capture->invalid = true;
  require(!capture, code, "the stream or event is part of a capture");
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return call(__func__, [&] { std::swap(output(mode), thread_mode); });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return call(__func__, [&] {
    Stream& stream = find(state().streams, handle, "stream", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream.capture, CUDA_ERROR_INVALID_VALUE, "the stream is capturing already");
    stream.capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id()});
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return call(__func__, [&] {
    const std::shared_ptr<Capture> capture = std::exchange(find_stream(handle).capture, nullptr);
    require(capture != nullptr, CUDA_ERROR_INVALID_VALUE, "the stream is not capturing");
    output(graph) = nullptr;
    return capture->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return call(__func__, [&] {
    const Stream& stream = find_stream(handle);
    for (const auto& [unused, other] : state().streams) {
      if (is_legacy(handle) && other.capture && blocks_legacy(other, *stream.context))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    output(status) = !stream.capture           ? CU_STREAM_CAPTURE_STATUS_NONE
                     : stream.capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                               : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
  });
}
