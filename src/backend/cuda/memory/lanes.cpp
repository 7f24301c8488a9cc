#include "backend/cuda/memory/lanes.hpp"

#include <algorithm>
#include <tuple>

#include "headrace/settings.hpp"

namespace headrace::cuda {
namespace {

// The highest priority: these kernels take little of the GPU, and the model waits for them sooner or later.
CUstream urgent_stream() {
  int lowest = 0;
  int highest = 0;
  CUstream stream = nullptr;
  check(driver().cuCtxGetStreamPriorityRange(&lowest, &highest), "read the stream priorities");
  check(driver().cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, highest), "create a stream");
  return stream;
}

}  // namespace

CUstream Lane::side_stream() {
  if (side == nullptr) side = urgent_stream();
  return side;
}

Lane& Lanes::choose(std::size_t bytes, std::size_t grown, std::size_t limit) {
  const std::size_t total = capacity();
  // The first choice is an idle lane that is large enough, so that a light load uses only one. Then an idle
  // one that may grow, then the busy one that started first, and last one that must take others' memory.
  Lane* best = nullptr;
  std::tuple<bool, bool, bool, std::uint64_t> best_cost;
  for (Lane& lane : lanes_) {
    if (lane.is_claimed) continue;
    const bool grows = lane.capacity < bytes;
    const bool busy = !has_passed(lane.done);
    const std::tuple cost(grows && total - lane.capacity + grown > limit, busy, grows && !busy,
                          busy ? lane.turn : 0);
    if (best == nullptr || cost < best_cost) std::tie(best, best_cost) = std::pair(&lane, cost);
  }
  return *best;
}

Lane& Lanes::take(std::size_t bytes, std::unique_lock<std::mutex>& lock) {
  const std::size_t limit = std::max<std::size_t>(get(Setting::ScratchBytes), bytes);
  // Headroom, so that the next batch of about this size does not allocate again.
  const std::size_t grown = bytes > limit / kPartsInScratch
                                ? bytes
                                : std::min(bytes + bytes / 2 + (1 << 20), limit / kPartsInScratch);
  Lane* best = &choose(bytes, grown, limit);
  if (best->capacity < bytes || capacity() > limit) {
    wait_for_claims(lock);
    best = &choose(bytes, grown, limit);
  }
  if (best->capacity < bytes || best->capacity > limit) release(*best);
  const std::size_t growth = best->capacity == 0 ? grown : 0;
  for (Lane& other : lanes_) {
    if (&other != best && capacity() + growth > limit) release(other);
  }
  try {
    if (growth > 0) allocate(*best, growth);
  } catch (const OutOfMemoryError&) {
    release_all(lock);  // On a nearly full GPU, one lane without headroom may still fit.
    allocate(*best, bytes);
  }
  if (best->stream == nullptr) best->stream = urgent_stream();
  best->used = bytes;
  best->turn = ++turns_;
  return *best;
}

void Lanes::claim(Lane& lane) {
  lane.is_claimed = true;
  ++claims_;
}

void Lanes::end_claim(Lane& lane) {
  lane.is_claimed = false;
  if (--claims_ == 0) claim_ended_.notify_all();
}

void Lanes::wait_for_claims(std::unique_lock<std::mutex>& lock) {
  ++waiting_;
  claim_ended_.wait(lock, [this] { return claims_ == 0; });
  --waiting_;
}

void Lanes::release_all(std::unique_lock<std::mutex>& lock) {
  wait_for_claims(lock);
  for (Lane& lane : lanes_) release(lane);
}

void Lanes::allocate(Lane& lane, std::size_t bytes) {
  lane.scratch = memory_.from_driver(bytes);
  lane.capacity = bytes;
}

void Lanes::release(Lane& lane) {
  if (lane.capacity == 0) return;
  wait_on_host(lane.done);
  memory_.to_driver(lane.scratch, lane.capacity);
  lane.capacity = 0;
}

std::size_t Lanes::capacity() const {
  std::size_t total = 0;
  for (const Lane& lane : lanes_) total += lane.capacity;
  return total;
}

std::size_t Lanes::busy_bytes() const {
  std::size_t total = 0;
  for (const Lane& lane : lanes_) total += has_passed(lane.done) ? 0 : lane.used;
  return total;
}

}  // namespace headrace::cuda
