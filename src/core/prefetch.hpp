// Asking for memory before it is read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace headrace {

/// Starts to load the first `count` of `bytes` into the second-level cache, which can have more misses
/// under way than the first.
inline void prefetch(std::span<const std::uint8_t> bytes, std::size_t count) {
  for (std::size_t i = 0; i < std::min(count, bytes.size()); i += 64) __builtin_prefetch(&bytes[i], 0, 2);
}

}  // namespace headrace
