// State that a forked child must not inherit.
#pragma once

#include <atomic>
#include <memory>

namespace headrace {

/// How many forks lie between this process and the one that loaded the library.
unsigned fork_depth() noexcept;

/// A number that every fork changes, in the parent and in the child.
unsigned fork_count() noexcept;

/// This process's one `T`, made on first use and never destroyed.
///
/// A forked child gets a new one and abandons its parent's, whose threads are gone and whose locks
/// may be held. No lock guards the making for the same reason, so a `T` must be cheap to make twice.
template <class T>
T& process_local() {
  struct Slot {
    unsigned depth = fork_depth();
    Slot* abandoned = nullptr;
    T value;
  };
  static constinit std::atomic<Slot*> current{nullptr};
  Slot* slot = current.load(std::memory_order_acquire);
  if (slot == nullptr || slot->depth != fork_depth()) {
    auto fresh = std::make_unique<Slot>();
    fresh->abandoned = slot;
    if (current.compare_exchange_strong(slot, fresh.get(), std::memory_order_acq_rel)) slot = fresh.release();
  }
  return slot->value;
}

}  // namespace headrace
