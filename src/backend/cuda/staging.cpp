#include "backend/cuda/staging.hpp"

#include <algorithm>

#include "backend/cuda/lanes.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {

std::uint8_t* PinnedBuffer::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return data_;
  // Pinning is slow, so leave room for larger batches.
  constexpr std::size_t kMostHeadroom = std::size_t{32} << 20;
  const std::size_t grown = round_up<std::size_t>(bytes + std::min(bytes / 2, kMostHeadroom), 1 << 20);
  if (capacity_ > 0) check(driver().cuMemFreeHost(data_), "free page-locked memory");
  capacity_ = 0;
  void* memory = nullptr;
  check(driver().cuMemHostAlloc(&memory, grown, 0), "allocate page-locked host memory");
  data_ = static_cast<std::uint8_t*>(memory);
  capacity_ = grown;
  return data_;
}

std::shared_ptr<Staging> StagingPool::take() {
  std::unique_ptr<Staging> staging;
  {
    const std::lock_guard lock(mutex_);
    auto chosen =
        std::ranges::find_if(returned_, [](const auto& candidate) { return has_passed(candidate->done); });
    if (chosen == returned_.end() && returned_.size() > kLanes) chosen = returned_.begin();
    if (chosen != returned_.end()) {
      staging = std::move(*chosen);
      returned_.erase(chosen);
    }
  }
  std::shared_ptr<Staging> held(staging ? staging.release() : new Staging, [this](Staging* dropped) {
    const std::lock_guard lock(mutex_);
    returned_.emplace_back(dropped);
  });
  const TraceRange range("headrace: wait for the GPU");
  wait_on_host(held->done);
  return held;
}

}  // namespace headrace::cuda
