#include "core/process.hpp"

#include <pthread.h>

namespace headrace {
namespace {

constinit std::atomic<unsigned> depth{0};
constinit std::atomic<unsigned> forks{0};

[[gnu::constructor]] void count_forks() {
  pthread_atfork([] { ++forks; }, nullptr, [] { depth.fetch_add(1, std::memory_order_relaxed); });
}

}  // namespace

unsigned fork_depth() noexcept { return depth.load(std::memory_order_relaxed); }

unsigned fork_count() noexcept { return forks; }

}  // namespace headrace
