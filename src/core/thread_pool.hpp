// The host threads.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace headrace {

/// Starts a detached thread, which leaves signals such as Ctrl-C to the program's own threads. Returns false
/// if the system allows no more.
bool start_thread(std::function<void()> body);

/// Calls `body` for each index below `count`, on the caller's thread and the pool's, and waits.
///
/// A thread takes `grain` indices at a time. Many threads may call at once. If a body throws, the
/// remaining indices are dropped and the exception is thrown here. The same holds for the check of the
/// caller's `Interruptible`. Of several exceptions, that of the caller's thread wins, and else the first.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, std::size_t grain = 1);

/// Says that this thread works ahead of its consumer from now on, so that processor time counts for more than
/// delay. The pool's threads then sleep as soon as its loops end.
void work_ahead();
bool works_ahead();

/// Whether some of the pool's threads would join a loop without being woken.
bool is_pool_awake();

/// For a body that may take long: throws if its loop has failed or is interrupted.
void stop_if_dropped();

/// The same for a body's loop over rows, at no cost to a small image.
inline void stop_if_dropped(int rows_done) {
  constexpr int kRows = 256;
  if (rows_done % kRows == kRows - 1) stop_if_dropped();
}

/// A parallel_for() that the pool's threads begin while its caller does other things.
class BackgroundLoop {
 public:
  BackgroundLoop(std::size_t count, std::function<void(std::size_t)> body);
  BackgroundLoop(const BackgroundLoop&) = delete;
  BackgroundLoop& operator=(const BackgroundLoop&) = delete;
  /// Drops the indices that are left, and waits for the bodies that are running.
  ~BackgroundLoop();

  /// Runs the next index on this thread. False if none is left.
  bool take_one();
  /// Takes part in what is left, and returns or throws as parallel_for() does.
  void wait();
  /// As wait(), but leaves what is left to the pool if at least `threads` of its threads are working on this
  /// loop.
  void leave_to(int threads);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace
