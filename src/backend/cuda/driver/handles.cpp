#include "backend/cuda/driver/handles.hpp"

#include "backend/cuda/cuda.hpp"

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

void Handles::wait_for_everything() {
  const ContextScope scope(context_);
  // Freeing memory waits for the context as cuCtxSynchronize does, but is allowed while a graph is captured.
  constexpr std::size_t kPage = std::size_t{2} << 20;
  CUdeviceptr page = 0;
  check(driver().cuMemAlloc(&page, kPage) == CUDA_SUCCESS ? driver().cuMemFree(page)
                                                          : driver().cuCtxSynchronize(),
        "finish the GPU's work");
}

std::shared_ptr<UserStream> Handles::user_stream(CUstream handle) {
  refuse_capture(address_of(handle));
  unsigned long long identity = 0;
  if (handle == nullptr || handle == CU_STREAM_LEGACY) {
    handle = nullptr;
  } else if (handle == CU_STREAM_PER_THREAD) {
    static constinit std::atomic<unsigned long long> threads{0};
    thread_local const unsigned long long thread = ++threads;
    identity = thread;
  } else {
    driver().cuStreamGetId(handle, &identity);  // A bad stream fails again at its first use.
  }
  const std::pair key(handle, identity);
  const std::lock_guard lock(users_mutex_);
  if (std::shared_ptr<UserStream> known = users_[key].lock()) return known;
  std::erase_if(users_, [](const auto& entry) { return entry.second.expired(); });
  auto made = std::make_shared<UserStream>(*this, handle);
  users_[key] = made;
  return made;
}

Event UserStream::mark() {
  const std::uint64_t number = ++marks_begun_;
  Event marked = context_.mark(handle_);
  const std::lock_guard lock(mutex_);
  if (number > latest_number_) {
    latest_ = marked;
    latest_number_ = number;
  }
  return marked;
}

Event UserStream::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

std::shared_ptr<CUstream_st> Handles::stream() {
  return streams_.take([] {
    CUstream made = nullptr;
    check(driver().cuStreamCreateWithPriority(&made, CU_STREAM_NON_BLOCKING, 0), "create a stream");
    return made;
  });
}

}  // namespace headrace::cuda
