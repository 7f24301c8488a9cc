#include "backend/cuda/context.hpp"

#include <limits>
#include <list>

#include "backend/cuda/cuda.hpp"
#include "backend/cuda/part.hpp"
#include "core/interruption.hpp"
#include "headrace/settings.hpp"

namespace headrace::cuda {
namespace {

CUstream handle_of(const Stream& stream) { return as_handle<CUstream>(stream.handle()); }

}  // namespace

Context::Context(const Device& device, CUcontext handle, unsigned long long id)
    : device_(device),
      decoders_(device.ordinal()),
      handles_(handle, id),
      memory_(device, handles_),
      lanes_(memory_),
      deferred_(handles_, device.context() == 0) {}

std::shared_ptr<Storage> Context::allocate(std::size_t bytes, const Stream& stream) {
  const ContextScope scope(handles_.context());
  deferred_.drop_finished();
  return memory_.allocate(bytes, handles_.user_stream(handle_of(stream)));
}

std::shared_ptr<Storage> Context::adopt(Address address, std::shared_ptr<void> owner, const Stream& stream) {
  const ContextScope scope(handles_.context());
  return std::make_shared<GpuStorage>(device_, address, std::move(owner), handles_, false,
                                      handles_.user_stream(handle_of(stream))->mark());
}

GpuStorage& Context::own(Storage& storage) {
  GpuStorage& gpu = on_gpu(storage);
  if (&gpu.home() != &handles_)
    refuse<DeviceError>("a tensor's CUDA context on {} has been destroyed, and its memory with it",
                        storage.device().str());
  return gpu;
}

// Where two GPUs are peers, this lets a copy go straight from one to the other and not through the host.
void Context::reach(const GpuStorage& storage) {
  int can = 0;
  if (storage.device().ordinal() == device_.ordinal()) return;
  check(driver().cuDeviceCanAccessPeer(&can, device_.ordinal(), storage.device().ordinal()),
        "ask whether two GPUs are peers");
  // It may be on already, or this GPU may have too many peers. The copy works either way.
  if (can != 0) driver().cuCtxEnablePeerAccess(storage.home().context(), 0);
}

void Context::copy(const std::shared_ptr<Storage>& from, Address address, const std::shared_ptr<Storage>& to,
                   std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return;
  const ContextScope scope(handles_.context());
  const Driver& api = driver();
  const std::shared_ptr<UserStream> user = handles_.user_stream(handle_of(stream));
  CUstream queue = user->handle();
  const bool from_host = from->device().is_cpu();
  const bool to_host = to->device().is_cpu();
  if (!from_host) wait_on_stream(queue, Context::of(from->device()).own(*from).ready());
  if (!to_host) wait_on_stream(queue, own(*to).ready());

  if (from_host || to_host) {
    check(from_host ? api.cuMemcpyHtoDAsync(to->address(), pointer_to<const void>(address), bytes, queue)
                    : api.cuMemcpyDtoHAsync(pointer_to<void>(to->address()), address, bytes, queue),
          "copy a tensor");
    return synchronize(queue);
  }
  const GpuStorage& source = on_gpu(*from);
  reach(source);
  check(&source.home() == &handles_ ? api.cuMemcpyDtoDAsync(to->address(), address, bytes, queue)
                                    : api.cuMemcpyPeerAsync(to->address(), handles_.context(), address,
                                                            source.home().context(), bytes, queue),
        "copy a tensor");
  const Event done = user->mark();
  own(*to).set_ready(done);
  hold_until(done, user, from);
}

void Context::make_ready_on(Storage& storage, const Stream& stream) {
  GpuStorage& gpu = own(storage);
  if (stream.device() && !stream.device()->is_cpu())
    return order_after(gpu, Context::of(*stream.device()).handles_, stream);
  order_after(gpu, handles_, stream);
  // A consumer that names a default stream means that of the context which it has made current.
  const std::uintptr_t current = current_context();
  if (current == 0 || current == address_of(handles_.context())) return;
  if (const Device other = Device::from_context(current); other.ordinal() == device_.ordinal())
    order_after(gpu, Context::of(other).handles_, stream);
}

void Context::order_after(GpuStorage& storage, Handles& consumer, const Stream& stream) {
  const ContextScope scope(consumer.context());
  if (is_in_capture(handle_of(stream))) {
    // A graph cannot wait for work outside it, and may be replayed on any stream.
    storage.lend_to(consumer.unknown_stream());
    return wait_on_host(storage.ready());
  }
  const std::shared_ptr<UserStream> user = consumer.user_stream(handle_of(stream));
  // Tensors that this stream used, and that have been freed since, can be reused after this event.
  user->mark();
  storage.lend_to(user);
  wait_on_stream(user->handle(), storage.ready());
}

void Context::wait_until_ready(Storage& storage) {
  const ContextScope scope(handles_.context());
  wait_on_host(own(storage).ready());
}

void Context::synchronize(CUstream stream) {
  const ContextScope scope(handles_.context());
  refuse_capture(address_of(stream));
  check(driver().cuStreamSynchronize(stream), "finish the GPU's work");
  deferred_.drop_finished();
}

MemoryInfo Context::memory() {
  const ContextScope scope(handles_.context());
  deferred_.drop_finished();
  const std::lock_guard lock(queue_mutex_);
  MemoryInfo info = memory_.info();
  info.in_use += lanes_.busy_bytes();
  return info;
}

void Context::empty_cache() {
  const ContextScope scope(handles_.context());
  deferred_.drop_all();
  memory_.shrink_cache(0);
  staging_.release_idle();
  for (std::size_t i = 0; i < decoders_.size(); ++i) decoders_[i].release_idle();
  std::unique_lock lock(queue_mutex_);
  lanes_.release_all(lock);
}

JobLimits Context::limits(std::size_t /*output_count*/) {
  const auto limit = static_cast<std::size_t>(get(Setting::ScratchBytes));
  const std::size_t overhead = part_overhead(decoders_);
  constexpr std::size_t kMixedSources = 64;
  return {.outputs_in_task = std::numeric_limits<std::size_t>::max(),
          .sources_in_task = kMixedSources,
          .part_bytes = limit / kPartsInScratch - overhead,
          .task_bytes = limit - overhead};
}

std::size_t Context::scratch_needed(const Plan& plan, const Task& task) {
  return task_bytes(decoders_, plan, task);
}

bool Context::runs_last(const Source& source) const { return Decoders::runs_last(source); }

std::unique_ptr<HeadStart> Context::start_on(std::span<const Source* const> sources) {
  const ContextScope scope(handles_.context());
  return decoders_.start_on(sources, staging_);
}

std::vector<Failure> Context::run(Job& job) {
  const ContextScope scope(handles_.context());
  deferred_.drop_finished();
  const std::shared_ptr<UserStream> stream = handles_.user_stream(handle_of(job.stream));
  const Event caller = stream->mark();
  const auto* early = static_cast<EarlyStaging*>(job.head_start);
  const auto staging_for = [&](bool first) {
    if (first && early != nullptr) return early->staging;
    std::shared_ptr<Staging> staging = staging_.take();
    for (auto& [decoder, buffer] : staging->for_job) buffer.pass();
    staging->download.pass();
    return staging;
  };
  std::vector<Event> ends;
  std::vector<Failure> failures;
  const auto mark_done = [&] {
    const Event done = finish(job.reads, job.writes, stream, ends);
    if (early != nullptr && done) early->staging->done = done;
  };
  try {
    // Several parts are under way on the host, since one may have fewer files than there are threads.
    std::list<Part> started;
    std::list<Part> queued;
    for (auto next = job.parts.begin(); next != job.parts.end() || !started.empty();) {
      for (; next != job.parts.end() && started.size() < kLanes; ++next)
        started.emplace_back(decoders_, job.plan, *next, staging_for(next == job.parts.begin()), early,
                             page_locks_);
      Interruptible::poll();
      Part& part = started.front();
      if (!part.suppose_none_refused() || !queue_part(job, part, /*while_staging=*/true, caller, ends)) {
        part.finish_on_host(failures);
        queue_part(job, part, /*while_staging=*/false, caller, ends);
      }
      queued.splice(started.front().has_statuses() ? queued.end() : queued.begin(), started, started.begin());
      // A part keeps its page-locked memory until it is concluded.
      if (!queued.front().has_statuses() || queued.size() > kLanes) {
        queued.front().conclude(failures);
        queued.pop_front();
      }
    }
    for (Part& part : queued) part.conclude(failures);
  } catch (...) {
    mark_done();
    throw;
  }
  mark_done();
  return failures;
}

// With `while_staging`, it may launch nothing, and then says so.
bool Context::queue_part(const Job& job, Part& part, bool while_staging, const Event& caller,
                         std::vector<Event>& ends) {
  std::unique_lock lock(queue_mutex_);
  if (while_staging && !lanes_.may_claim()) return false;
  Lane& lane = lanes_.take(part.scratch_bytes(), lock);
  const auto mark_end = [&] {
    ends.push_back(lane.done = part.staging().done = handles_.mark(lane.stream));
    if (const auto files = part.files_read_in_place()) deferred_.until(lane.done, files);
  };
  bool is_ready = true;
  try {
    if (while_staging) is_ready = lay_out_while_staging(part, lane, lock);
    if (is_ready) {
      wait_for(job.reads, lane.stream);
      part.queue(lane, kernels_, handles_, [&] {
        wait_on_stream(lane.stream, caller);
        wait_for(job.writes, lane.stream);
      });
    }
  } catch (...) {
    mark_end();
    throw;
  }
  mark_end();
  return is_ready;
}

// Other threads use the other lanes meanwhile.
bool Context::lay_out_while_staging(Part& part, Lane& lane, std::unique_lock<std::mutex>& lock) {
  // A signal's handler could call us again, and wait for this claim.
  const Interruptible never([] {});
  const auto end_claim = [&](Lane* claimed) {
    lock.lock();
    lanes_.end_claim(*claimed);
  };
  lanes_.claim(lane);
  lock.unlock();
  const std::unique_ptr<Lane, decltype(end_claim)> claim(&lane, end_claim);
  return part.lay_out_while_staging(lane);
}

void Context::wait_for(const Storages& storages, CUstream stream) {
  Event previous;
  for (const auto& storage : storages) {
    if (Event ready = own(*storage).ready(); ready != previous)
      wait_on_stream(stream, previous = std::move(ready));
  }
}

// Orders the caller's stream, and every later user of the results, after the parts.
Event Context::finish(const Storages& reads, const Storages& writes,
                      const std::shared_ptr<UserStream>& stream, const std::vector<Event>& ends) {
  if (ends.empty()) return nullptr;
  for (const Event& end : ends) wait_on_stream(stream->handle(), end);
  Event done = ends.size() == 1 ? ends.front() : stream->mark();
  for (const auto& storage : writes) {
    on_gpu(*storage).set_ready(done);
    hold_until(done, stream, storage);
  }
  for (const auto& storage : reads) hold_until(done, stream, storage);
  return done;
}

// Keeps `storage` from other uses until `done`, which `stream` has waited for.
void Context::hold_until(const Event& done, const std::shared_ptr<UserStream>& stream,
                         const std::shared_ptr<Storage>& storage) {
  GpuStorage& gpu = on_gpu(*storage);
  gpu.pooled() && &gpu.home() == &handles_ ? gpu.lend_to(stream) : deferred_.until(done, storage);
}

}  // namespace headrace::cuda
