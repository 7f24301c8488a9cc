// The streams and scratch memory on which batches overlap.
#pragma once

#include <array>
#include <condition_variable>

#include "backend/cuda/memory/memory.hpp"

namespace headrace::cuda {

/// One batch cannot fill a GPU: its copy, the last rounds of its Huffman work and its pixel work come
/// one after another. So a context runs this many at once.
constexpr std::size_t kLanes = 4;

/// A part takes at most this fraction of the scratch limit, so that as many always fit at once.
constexpr std::size_t kPartsInScratch = 3;

/// A stream, and scratch memory that only its work touches.
struct Lane {
  /// A second stream, which is made on first use. Work on it must follow `done`, and `stream` must wait for
  /// it.
  CUstream side_stream();

  CUstream stream = nullptr;
  CUstream side = nullptr;
  Address scratch = 0;
  std::size_t capacity = 0;
  std::size_t used = 0;
  /// The end of its latest work.
  Event done;
  std::uint64_t turn = 0;
  bool is_claimed = false;
};

/// For the thread that holds the queue's `lock`, with the context current. Methods that take the lock may
/// give it up while they wait for claims to end.
class Lanes {
 public:
  explicit Lanes(Memory& memory) : memory_(memory) {}

  /// A lane with at least `bytes` of scratch memory. All lanes together stay within the limit.
  Lane& take(std::size_t bytes, std::unique_lock<std::mutex>& lock);
  /// Whether a lane that is taken now may be claimed.
  bool may_claim() const { return claims_ + 1 < kLanes && waiting_ == 0; }
  /// A claimed lane is left to one thread, which may queue copies on it without the lock.
  void claim(Lane& lane);
  void end_claim(Lane& lane);
  /// The scratch memory of work that is not done.
  std::size_t busy_bytes() const;
  void release_all(std::unique_lock<std::mutex>& lock);

 private:
  Lane& choose(std::size_t bytes, std::size_t grown, std::size_t limit);
  void wait_for_claims(std::unique_lock<std::mutex>& lock);
  void allocate(Lane& lane, std::size_t bytes);
  void release(Lane& lane);
  std::size_t capacity() const;

  Memory& memory_;
  std::array<Lane, kLanes> lanes_;
  std::uint64_t turns_ = 0;
  std::size_t claims_ = 0;
  std::size_t waiting_ = 0;
  std::condition_variable claim_ended_;
};

}  // namespace headrace::cuda
