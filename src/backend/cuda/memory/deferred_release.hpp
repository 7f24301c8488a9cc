// Keeps memory alive until the GPU work that uses it has finished.
#pragma once

#include <chrono>
#include <list>

#include "backend/cuda/memory/loans.hpp"

namespace headrace::cuda {

/// Each call on the context drops what is finished. So does a background thread, in case no call comes.
class DeferredRelease {
 public:
  /// `swept` lets the background thread release objects. That is safe only for a primary context, since the
  /// caller may destroy any other at any time.
  DeferredRelease(Handles& handles, bool swept) : handles_(handles), swept_(swept) {}

  void until(Event done, std::shared_ptr<void> object);
  /// Holds `object` until its loans, which have ended, are over. It calls no CUDA.
  void until_over(Loans loans, std::shared_ptr<void> object);

  /// Returns whether anything is left. An owner's release may take Python's lock, so hold none of ours.
  bool drop_finished();
  /// Waits for all that is held now, and drops it. The context must be current.
  void drop_all();

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    Event done;
    Loans loans;
    /// Until then we wait for a later call to name the streams of the loans. After that we synchronise their
    /// whole contexts.
    Clock::time_point deadline;
    std::shared_ptr<void> object;
  };

  void add(Entry entry);

  Handles& handles_;
  bool swept_;
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace headrace::cuda
