#include "core/interruption.hpp"

#include <ctime>
#include <utility>

namespace headrace {
namespace {

thread_local Interruptible* innermost_interruptible = nullptr;

// A coarse clock, which is accurate to a few milliseconds and takes a few nanoseconds to read.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Interruptible::Interruptible(void (*check)())
    : check_(check), due_(coarse_time() + kInterval), outer_(std::exchange(innermost_interruptible, this)) {}

Interruptible::~Interruptible() { innermost_interruptible = outer_; }

void Interruptible::poll() {
  Interruptible* self = innermost_interruptible;
  if (self == nullptr || coarse_time() < self->due_) return;
  self->check_();
  self->due_ = coarse_time() + kInterval;
}

}  // namespace headrace
