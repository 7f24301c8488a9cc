// A map from addresses to numbers that allocates nothing for each entry.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "core/portable.hpp"

namespace headrace {

class AddressMap {
 public:
  explicit AddressMap(std::size_t expected = 0) : expected_(expected) {}

  /// The number of `key`, which is not null. It is -1 until it is set. The reference lasts until the next
  /// call.
  int& operator[](const void* key) {
    if (2 * used_ >= slots_.size()) grow();
    Slot& slot = slot_for(key);
    used_ += slot.key == nullptr ? 1 : 0;
    slot.key = key;
    return slot.number;
  }

  void clear() {
    slots_.clear();
    used_ = 0;
  }

 private:
  struct Slot {
    const void* key = nullptr;
    int number = -1;
  };

  Slot& slot_for(const void* key) {
    constexpr Address kGoldenRatio = 0x9E3779B97F4A7C15;
    for (std::size_t i = address_of(key) * kGoldenRatio >> 32;; ++i) {
      Slot& slot = slots_[i & (slots_.size() - 1)];
      if (slot.key == key || slot.key == nullptr) return slot;
    }
  }

  void grow() {
    constexpr std::size_t kLeastSlots = 32;
    const std::vector<Slot> old = slots_;
    slots_.assign(std::bit_ceil(std::max({kLeastSlots, 2 * expected_ + 1, 4 * used_})), {});
    for (const Slot& slot : old) {
      if (slot.key != nullptr) slot_for(slot.key) = slot;
    }
  }

  /// A power of two, and at most half full.
  std::vector<Slot> slots_;
  std::size_t used_ = 0;
  std::size_t expected_;
};

}  // namespace headrace
