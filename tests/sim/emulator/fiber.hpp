#pragma once

#include <cstddef>

namespace sim::emulator {

/// A function with its own stack, which runs only between `resume` and its next `suspend`.
class Fiber {
 public:
  /// `body` never returns, and a fiber lasts as long as the process.
  explicit Fiber(void (*body)());

  void resume();

  /// Called on the fiber: goes back to the caller of `resume`.
  void suspend();

 private:
  static void start(Fiber* fiber);
  void arrive();

  void (*body_)();
  char* stack_;
  void* own_pointer_;
  void* caller_pointer_ = nullptr;

  // For AddressSanitizer.
  void* fake_stack_ = nullptr;
  const void* caller_stack_ = nullptr;
  size_t caller_stack_size_ = 0;
};

}  // namespace sim::emulator
