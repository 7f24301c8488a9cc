// Encoding on a context's lanes.
#include "backend/cuda/context.hpp"
#include "backend/cuda/encode/encoding.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {

bool Context::encodes(const Raster& raster, const JpegOptions& options) const {
  return Encoding::fits(raster, options, static_cast<std::size_t>(get(Setting::ScratchBytes)));
}

std::size_t Context::encode(const EncodeJob& job) {
  const ContextScope scope(handles_.context());
  const Event caller = handles_.user_stream(as_handle<CUstream>(job.stream.handle()))->mark();
  const std::size_t part_bytes = static_cast<std::size_t>(get(Setting::ScratchBytes)) / kPartsInScratch;
  const std::shared_ptr<Staging> staging = staging_.take();
  for (const bool for_noise : {false, true}) {
    Encoding encoding(job.rasters, job.options, for_noise, part_bytes, *staging);
    run_encoding(job, encoding, caller);
    if (encoding.deliver(job.sink)) return encoding.count();
  }
  throw std::logic_error("Headrace reserved too little memory for a batch's scans");
}

// It also waits after an error, so the images' memory needs no holding.
void Context::run_encoding(const EncodeJob& job, Encoding& encoding, const Event& caller) {
  std::unique_lock lock(queue_mutex_);
  Lane& lane = lanes_.take(encoding.scratch_bytes(), lock);
  const auto finish = [&] {
    const Event done = lane.done = handles_.mark(lane.stream);
    lock.unlock();
    const TraceRange range("headrace: wait for the GPU");
    wait_on_host(done);
  };
  try {
    wait_on_stream(lane.stream, caller);
    wait_for(job.reads, lane.stream);
    encoding.queue(lane, kernels_);
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

}  // namespace headrace::cuda
