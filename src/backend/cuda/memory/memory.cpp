#include "backend/cuda/memory/memory.hpp"

#include <algorithm>
#include <bit>

#include "core/errors.hpp"

namespace headrace::cuda {
namespace {

// Eight sizes for each doubling, so that batches of slightly different sizes can reuse each other's blocks.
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

void GpuStorage::lend_to(std::shared_ptr<UserStream> stream) {
  if (!pooled_) return;
  const std::lock_guard lock(mutex_);
  loans_.add(std::move(stream));
}

Loans GpuStorage::end_loans() {
  loans_.end();
  return std::move(loans_);
}

class Memory::Lease final : public GpuStorage {
 public:
  Lease(Memory& memory, Address address, std::size_t bytes, Event ready)
      : GpuStorage(memory.device_, address, nullptr, memory.handles_, true, std::move(ready)),
        memory_(memory),
        bytes_(bytes) {}
  ~Lease() override { memory_.give_back(bytes_, {address(), end_loans(), 0}); }

 private:
  Memory& memory_;
  std::size_t bytes_;
};

std::shared_ptr<GpuStorage> Memory::allocate(std::size_t bytes, const std::shared_ptr<UserStream>& stream) {
  bytes = size_class(bytes);
  Address address = 0;
  Event ready;
  bool any_fits = false;
  if (Cache::node_type fit = take_fitting(bytes, *stream, any_fits)) {
    bytes = fit.key();
    address = fit.mapped().address;
    try {
      fit.mapped().loans.order_before(*stream);
      ready = stream->mark();
    } catch (const DeviceError&) {
      to_driver(address, bytes);
      throw;
    }
  } else {
    // The cache never grows past what was once in use together, however the sizes vary. Only where blocks
    // wait for a later call on their streams is there room for a few more, so that streams can take turns.
    constexpr std::size_t kAlwaysKept = std::size_t{64} << 20;
    constexpr std::size_t kMostWaiting = 4;
    shrink_cache(std::max({most_in_use_.load(), kAlwaysKept, any_fits ? kMostWaiting * bytes : 0}));
    address = from_driver(bytes);
  }
  auto lease = std::make_shared<Lease>(*this, address, bytes, std::move(ready));
  lease->lend_to(stream);
  const std::lock_guard lock(mutex_);
  info_.in_use += bytes;
  most_in_use_ = std::max<std::size_t>(most_in_use_, info_.in_use);
  return lease;
}

Memory::Cache::node_type Memory::take_fitting(std::size_t bytes, const UserStream& stream, bool& any_fits) {
  const std::lock_guard lock(mutex_);
  for (auto fit = cache_.lower_bound(bytes); fit != cache_.end() && fit->first <= 2 * bytes; ++fit) {
    any_fits = true;
    if (!fit->second.loans.can_order_before(stream)) continue;
    cached_ -= fit->first;
    return cache_.extract(fit);
  }
  return {};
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

void Memory::shrink_cache(std::size_t bytes) {
  while (const Cache::node_type oldest = take_oldest_above(bytes)) {
    oldest.mapped().loans.wait(&handles_);  // The driver waits for this context before it frees.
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
