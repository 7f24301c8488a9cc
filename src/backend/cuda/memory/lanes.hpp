// The streams and scratch memory on which batches overlap.
#pragma once

#include <array>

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
};

/// For one thread at a time, with the context current.
class Lanes {
 public:
  explicit Lanes(Memory& memory) : memory_(memory) {}

  /// A lane with at least `bytes` of scratch memory. All lanes together stay within the limit.
  Lane& take(std::size_t bytes);
  /// The scratch memory of work that is not done.
  std::size_t busy_bytes() const;
  void release_all() {
    for (Lane& lane : lanes_) release(lane);
  }

 private:
  void allocate(Lane& lane, std::size_t bytes);
  void release(Lane& lane);
  std::size_t capacity() const;

  Memory& memory_;
  std::array<Lane, kLanes> lanes_;
  std::uint64_t turns_ = 0;
};

}  // namespace headrace::cuda
