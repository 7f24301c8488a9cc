#include "core/process.hpp"

#include <pthread.h>

namespace headrace {
namespace {

constinit std::atomic<unsigned> depth{0};

[[gnu::constructor]] void count_forks() {
  pthread_atfork(nullptr, nullptr, [] { depth.fetch_add(1, std::memory_order_relaxed); });
}

}  // namespace

unsigned fork_depth() noexcept { return depth.load(std::memory_order_relaxed); }

}  // namespace headrace
