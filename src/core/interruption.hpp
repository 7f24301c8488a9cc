// How the program that made a long call, such as Python on Ctrl-C, gets to end it.
#pragma once

#include <chrono>

namespace headrace {

/// While it lives, this thread's loops call `check` now and then, which throws to end them.
class Interruptible {
 public:
  /// A call that is shorter than this is never checked.
  static constexpr std::chrono::milliseconds kInterval{200};

  explicit Interruptible(void (*check)());
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  /// Calls this thread's check, if it has one and that is due.
  static void poll();

 private:
  void (*check_)();
  std::chrono::nanoseconds due_;
  Interruptible* outer_;
};

}  // namespace headrace
