#include "backend/cuda/memory/staging.hpp"

#include <algorithm>
#include <utility>

#include "backend/cuda/memory/lanes.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {

std::uint8_t* PinnedBuffer::reserve(std::size_t bytes) {
  // One huge batch must not keep its memory locked for ever, nor a frequent one lock it again each time.
  constexpr std::size_t kAlwaysKept = std::size_t{64} << 20;
  constexpr int kPatience = 32;
  wasteful_uses_ = capacity_ > kAlwaysKept && bytes < capacity_ / 4 ? wasteful_uses_ + 1 : 0;
  if (wasteful_uses_ == kPatience) release();
  if (bytes <= capacity_) return data_;
  // Pinning is slow, so leave room for larger batches.
  constexpr std::size_t kMostHeadroom = std::size_t{32} << 20;
  const std::size_t grown = round_up<std::size_t>(bytes + std::min(bytes / 2, kMostHeadroom), 1 << 20);
  release();
  void* memory = nullptr;
  check(driver().cuMemHostAlloc(&memory, grown, 0), "allocate page-locked host memory");
  data_ = static_cast<std::uint8_t*>(memory);
  capacity_ = grown;
  return data_;
}

void PinnedBuffer::release() {
  if (std::exchange(capacity_, 0) > 0)
    check(driver().cuMemFreeHost(std::exchange(data_, nullptr)), "free page-locked memory");
}

void StagingPool::release_idle() {
  std::list<std::unique_ptr<Staging>> idle;
  {
    const std::lock_guard lock(mutex_);
    idle.swap(returned_);
  }
  for (const auto& staging : idle) {
    wait_on_host(staging->done);
    for (auto& [decoder, buffer] : staging->for_job) buffer.release();
    for (auto& [decoder, buffer] : staging->for_part) buffer.release();
    staging->items.release();
    staging->statuses.release();
    staging->download.release();
  }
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
