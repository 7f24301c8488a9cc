#include "backend/cuda/memory/page_locks.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "core/trace.hpp"
#include "headrace/errors.hpp"
#include "headrace/settings.hpp"

namespace headrace::cuda {
namespace {

constinit std::atomic<std::size_t> all_locked_bytes = 0;

}  // namespace

LockedView::LockedView(const Arena& arena, Handles& handles)
    : handles_(handles), arena_start_(address_of(arena.memory().data())), descriptor_(arena.descriptor()) {}

LockedView::~LockedView() {
  for (const std::span<std::uint8_t> part : parts_) {
    try {
      const ContextScope scope(handles_.context());
      driver().cuMemHostUnregister(part.data());
    } catch (const DeviceError&) {
      // The context is gone, and its locks with it.
    }
    munmap(part.data(), part.size());
  }
  all_locked_bytes -= locked_bytes_;
}

bool LockedView::covers(std::span<const std::uint8_t> bytes) {
  // Locking a page costs as much as copying it a few times, so it does not pay for a short pass over a
  // loader.
  constexpr std::size_t kUsesFirst = 2;
  const std::size_t end = offset_of(bytes.data()) + bytes.size();
  const std::lock_guard lock(mutex_);
  carried_bytes_ += bytes.size();
  return end <= locked_bytes_ ||
         (carried_bytes_ >= kUsesFirst * end && !was_refused_ && lock_to_end_of_file());
}

bool LockedView::lock_to_end_of_file() {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) return false;
  const std::size_t bytes = static_cast<std::size_t>(status.st_size) - locked_bytes_;
  const auto limit = static_cast<std::size_t>(get(Setting::LockedBytes));
  parts_.reserve(parts_.size() + 1);
  if ((all_locked_bytes += bytes) <= limit) {
    const TraceRange range("headrace: page-lock");
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor_,
                       static_cast<off_t>(locked_bytes_));
    was_refused_ = start == MAP_FAILED || driver().cuMemHostRegister(start, bytes, 0) != CUDA_SUCCESS;
    if (!was_refused_) {
      madvise(start, bytes, MADV_DONTDUMP);
      parts_.emplace_back(static_cast<std::uint8_t*>(start), bytes);
      locked_bytes_ += bytes;
      return true;
    }
    if (start != MAP_FAILED) munmap(start, bytes);
  }
  all_locked_bytes -= bytes;
  return false;
}

void LockedView::upload(Address to, std::span<const std::uint8_t> bytes, CUstream stream) const {
  const std::size_t first = offset_of(bytes.data());
  const std::lock_guard lock(mutex_);
  for (std::size_t start = 0; const std::span<std::uint8_t> part : parts_) {
    const std::size_t from = std::max(first, start);
    const std::size_t stop = std::min(first + bytes.size(), start + part.size());
    if (from < stop) {
      check(driver().cuMemcpyHtoDAsync(to + from - first, &part[from - start], stop - from, stream),
            "upload a batch");
    }
    start += part.size();
  }
}

LockedView& PageLocks::view_of(const Arena& arena) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<LockedView>& view = views_[&arena];
  if (view) return *view;
  view = std::make_shared<LockedView>(arena, handles_);
  // An arena may end on any thread, and unlocking waits for the GPU, so that is left for later.
  arena.keep(std::shared_ptr<void>(nullptr, [this, key = &arena, depth = fork_depth()](void*) {
    if (fork_depth() != depth) return;
    const std::lock_guard ending(mutex_);
    deferred_.until(nullptr, std::move(views_.extract(key).mapped()));
  }));
  return *view;
}

}  // namespace headrace::cuda
