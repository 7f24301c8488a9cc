#include "backend/cuda/memory.hpp"

#include <algorithm>
#include <bit>

#include "core/errors.hpp"

namespace headrace::cuda {
namespace {

// Eight sizes for each doubling, so that batches of varying size find each other's blocks.
std::size_t size_class(std::size_t bytes) {
  constexpr std::size_t kSmallest = 512;
  return round_up(std::max(bytes, kSmallest), std::max(std::bit_floor(bytes) / 8, kSmallest));
}

}  // namespace

Event GpuStorage::ready() const {
  const std::lock_guard lock(mutex_);
  return ready_;
}

void GpuStorage::set_ready(Event ready) {
  const std::lock_guard lock(mutex_);
  ready_.swap(ready);
}

void GpuStorage::lend_to(Handles& context) {
  const std::lock_guard lock(mutex_);
  if (&context != &home_ && std::ranges::find(borrowers_, &context) == borrowers_.end())
    borrowers_.push_back(&context);
}

class Memory::Lease final : public GpuStorage {
 public:
  Lease(Memory& memory, Address address, std::size_t bytes, Event ready)
      : GpuStorage(memory.device_, address, nullptr, memory.handles_, true, std::move(ready)),
        memory_(memory),
        bytes_(bytes) {}
  ~Lease() override { memory_.give_back(bytes_, {address(), std::move(borrowers_), 0}); }

 private:
  Memory& memory_;
  std::size_t bytes_;
};

std::shared_ptr<GpuStorage> Memory::allocate(std::size_t bytes) {
  bytes = size_class(bytes);
  Address address = 0;
  Event ready;
  if (const Cache::node_type fit = take_fitting(bytes)) {
    bytes = fit.key();
    address = fit.mapped().address;
    ready = guard_for(fit.mapped());
  } else {
    // The cache never grows past what was once in use together, however the sizes vary.
    constexpr std::size_t kAlwaysKept = std::size_t{64} << 20;
    shrink_cache(std::max<std::size_t>(most_in_use_, kAlwaysKept));
    address = from_driver(bytes);
  }
  const std::lock_guard lock(mutex_);
  info_.in_use += bytes;
  most_in_use_ = std::max<std::size_t>(most_in_use_, info_.in_use);
  return std::make_shared<Lease>(*this, address, bytes, std::move(ready));
}

Memory::Cache::node_type Memory::take_fitting(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto fit = cache_.lower_bound(bytes);
  if (fit == cache_.end() || fit->first > 2 * bytes) return {};
  cached_ -= fit->first;
  return cache_.extract(fit);
}

Memory::Cache::node_type Memory::take_oldest_above(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (cached_ <= bytes) return {};
  const auto oldest = std::ranges::min_element(
      cache_, {}, [](const Cache::value_type& entry) { return entry.second.freed_at; });
  cached_ -= oldest->first;
  return cache_.extract(oldest);
}

void Memory::give_back(std::size_t bytes, Block block) {
  if (fork_depth() != depth_) return;
  const std::lock_guard lock(mutex_);
  block.freed_at = ++frees_;
  cache_.emplace(bytes, std::move(block));
  cached_ += bytes;
  info_.in_use -= bytes;
}

Event Memory::guard_for(const Block& block) {
  for (Handles* borrower : block.borrowers) {
    if (borrower->is_alive()) wait_on_host(borrower->mark_everything());
  }
  const std::lock_guard lock(guard_mutex_);
  if (block.freed_at > guarded_) {
    // Counted first: a block that is freed while the event is recorded may have work after it.
    const std::uint64_t frees = frees_;
    guard_ = handles_.mark_everything();
    guarded_ = frees;
  }
  return guard_;
}

void Memory::shrink_cache(std::size_t bytes) {
  while (const Cache::node_type oldest = take_oldest_above(bytes)) {
    wait_on_host(guard_for(oldest.mapped()));
    to_driver(oldest.mapped().address, oldest.key());
  }
}

Address Memory::from_driver(std::size_t bytes) {
  CUdeviceptr address = 0;
  CUresult result = driver().cuMemAlloc(&address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    shrink_cache(0);
    result = driver().cuMemAlloc(&address, bytes);
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    refuse<OutOfMemoryError>(
        "{} is out of memory: {} MiB more are needed, and Headrace holds {} MiB; use smaller batches, free "
        "tensors, or lower settings.scratch_bytes",
        device_.str(), divide_up<std::size_t>(bytes, 1 << 20), info().reserved >> 20);
  }
  check(result, "allocate GPU memory");
  const std::lock_guard lock(mutex_);
  info_.reserved += bytes;
  info_.peak = std::max(info_.peak, info_.reserved);
  return address;
}

void Memory::to_driver(Address address, std::size_t bytes) {
  check(driver().cuMemFree(address), "free GPU memory");
  const std::lock_guard lock(mutex_);
  info_.reserved -= bytes;
}

MemoryInfo Memory::info() {
  const std::lock_guard lock(mutex_);
  return info_;
}

}  // namespace headrace::cuda
