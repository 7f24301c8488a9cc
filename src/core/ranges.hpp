// Sharing out work that takes about a microsecond for each image.
#pragma once

#include <algorithm>
#include <exception>
#include <vector>

#include "core/thread_pool.hpp"

namespace headrace {

/// The indices below a count, cut into runs that are each worth a turn of a pool's thread. For a thread that
/// works ahead, none is.
class Ranges {
 public:
  struct Range {
    std::size_t number;
    std::size_t first;
    std::size_t count;
  };

  explicit Ranges(std::size_t count)
      : count_(count), size_(works_ahead() ? 1 : std::max<std::size_t>(count / kLeast, 1)) {}

  std::size_t size() const { return size_; }

  /// Calls `body(range)` for each, as parallel_for() does. Of several errors the lowest range's is thrown, so
  /// that a message does not depend on the threads.
  template <class Body>
  void in_parallel(const Body& body) const {
    if (size() == 1) return body(Range{0, 0, count_});
    std::vector<std::exception_ptr> errors(size());
    parallel_for(size(), [&](std::size_t i) {
      try {
        body(Range{i, start_of(i), start_of(i + 1) - start_of(i)});
      } catch (const std::exception&) {
        errors[i] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

 private:
  static constexpr std::size_t kLeast = 32;

  std::size_t start_of(std::size_t range) const { return count_ * range / size(); }

  std::size_t count_;
  std::size_t size_;
};

}  // namespace headrace
