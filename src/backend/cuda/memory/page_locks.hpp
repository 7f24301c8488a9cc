// Page-locking the loaders' rings, so that the GPU fetches a file from where a worker has read it.
#pragma once

#include <map>
#include <span>

#include "backend/cuda/memory/deferred_release.hpp"
#include "core/arena.hpp"

namespace headrace::cuda {

/// One context's page-locked view of the start of an arena's file.
///
/// It is a mapping of its own. So several contexts can lock one file, it can be unlocked after the arena has
/// ended, and whatever the driver keeps from a forked child is not the arena's mapping.
class LockedView {
 public:
  LockedView(const Arena& arena, Handles& handles);
  LockedView(const LockedView&) = delete;
  LockedView& operator=(const LockedView&) = delete;
  ~LockedView();

  /// Says whether these bytes of the arena are locked, and locks them where that pays and is allowed. The
  /// context must be current.
  bool covers(std::span<const std::uint8_t> bytes);
  /// Queues a copy of bytes that it covers.
  void upload(Address to, std::span<const std::uint8_t> bytes, CUstream stream) const;

 private:
  std::size_t offset_of(const std::uint8_t* byte) const { return address_of(byte) - arena_start_; }
  bool lock_to_end_of_file();

  Handles& handles_;
  Address arena_start_;
  int descriptor_;

  mutable std::mutex mutex_;
  /// The parts of the file, in order. Each was locked by one call, and no copy may span two.
  std::vector<std::span<std::uint8_t>> parts_;
  std::size_t locked_bytes_ = 0;
  /// All the bytes that covers() was asked for.
  std::size_t carried_bytes_ = 0;
  bool was_refused_ = false;
};

class PageLocks {
 public:
  PageLocks(Handles& handles, DeferredRelease& deferred) : handles_(handles), deferred_(deferred) {}

  /// It lasts as long as the arena.
  LockedView& view_of(const Arena& arena);

 private:
  Handles& handles_;
  DeferredRelease& deferred_;
  std::mutex mutex_;
  std::map<const Arena*, std::shared_ptr<LockedView>> views_;
};

}  // namespace headrace::cuda
