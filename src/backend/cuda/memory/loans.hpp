// The streams that may still use a piece of memory after it has been freed. Each such use is a "loan".
#pragma once

#include <vector>

#include "backend/cuda/driver/handles.hpp"

namespace headrace::cuda {

/// A consumer may drop a tensor while its kernels still read it, so the memory's next user must wait for
/// them.
///
/// The consumer's stream cannot be asked then: it may be destroyed, or capturing a graph. Nor can the whole
/// context, since that invalidates every capture in it. But the caller names most streams again in a later
/// call, and an event that is recorded then lies after all uses. Memory whose streams are never named again
/// is not reused.
///
/// It is for one thread at a time. Only the last three methods call CUDA.
class Loans {
 public:
  void add(std::shared_ptr<UserStream> stream);
  /// The memory is dropped, so nothing that is queued from now on uses it.
  void end();
  /// Whether `order_before` is possible.
  bool can_order_before(const UserStream& next) const;

  /// Makes `next` wait for all uses. Its context must be current.
  void order_before(const UserStream& next) const;
  /// Whether all uses are known to be done.
  bool are_over() const;
  /// Waits on the host for the uses in every context but `except`.
  void wait(const Handles* except = nullptr) const;

 private:
  struct Loan {
    std::shared_ptr<UserStream> stream;
    /// How many events had been recorded on the stream when the memory was freed. Any later event follows all
    /// uses.
    std::uint64_t marks = 0;

    bool is_marked() const { return stream->latest_number() > marks; }
    bool is_over() const;
  };

  std::vector<Loan> loans_;
};

}  // namespace headrace::cuda
