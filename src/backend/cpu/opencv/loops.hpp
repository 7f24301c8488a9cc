// What makes a loop over a row quick.
#pragma once

#include <array>
#include <vector>

#include "backend/cpu/opencv/rows.hpp"

namespace headrace::cpu {

/// Calls `body(i)`, which must not read what it writes for another `i`. It must hold its pointers and numbers
/// by value, or the compiler fears that each store changes them, and makes no vectors.
void loop(int first, int end, const auto body) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int i = first; i < end; ++i) body(i);
}

inline std::uint32_t word_at(const View& view, int x, int y) {
  return *pointer_to<const std::uint32_t>(view.at(x, y));
}

/// Several arrays of one length, whose pointers a loop can take.
template <class Element, std::size_t Count>
class Arrays {
 public:
  explicit Arrays(int length) : length_(length), memory_(Count * length) {}

  std::array<Element*, Count> pointers() {
    std::array<Element*, Count> all{};
    for (std::size_t i = 0; i < Count; ++i) all[i] = memory_.data() + i * length_;
    return all;
  }

 private:
  std::size_t length_;
  std::vector<Element> memory_;
};

}  // namespace headrace::cpu
