// Laying out a part's scratch memory.
#pragma once

#include <cstddef>

#include "core/portable.hpp"

namespace headrace::cuda {

/// Hands out consecutive aligned buffers. From address 0, it only measures.
class ScratchCursor {
 public:
  static constexpr std::size_t kAlignment = 256;

  explicit ScratchCursor(Address start = 0) : next_(start) {}

  Address take(std::size_t bytes) {
    const Address taken = next_;
    next_ += round_up(bytes, kAlignment);
    return taken;
  }
  Address end() const { return next_; }

 private:
  Address next_;
};

}  // namespace headrace::cuda
