// What tests can ask the simulated driver about this process. `gpu` is a physical index, as NVML counts.
#include <algorithm>

#include "driver/state.hpp"

using namespace sim;

namespace {

template <class Read>
long counter(Read read) {
  const std::lock_guard lock(state().mutex);
  return static_cast<long>(read(state()));
}

}  // namespace

extern "C" {

long headrace_sim_gpus() { return static_cast<long>(gpus().size()); }

long headrace_sim_initialized() { return state().initialized ? 1 : 0; }

long headrace_sim_live_contexts(int gpu) {
  return counter([&](State& s) {
    return std::ranges::count_if(s.contexts,
                                 [&](const Context& c) { return c.alive && c.gpu().index == gpu; });
  });
}

long headrace_sim_contexts_created(int gpu) {
  return counter([&](State& s) { return s.contexts_created[gpu]; });
}

long headrace_sim_launches(int gpu) {
  return counter([&](State& s) { return s.launches[gpu]; });
}

long headrace_sim_bytes_allocated(int gpu) {
  return counter([&](State& s) { return s.bytes_allocated[gpu]; });
}

long headrace_sim_pinned_bytes() {
  return counter([](State& s) {
    size_t total = 0;
    for (const auto& [start, memory] : s.allocations) {
      if (memory.kind == Allocation::Kind::kPinned) total += memory.size;
    }
    return total;
  });
}

long headrace_sim_live_events() {
  return counter([](State& s) { return s.events.size(); });
}

long headrace_sim_live_streams() {
  return counter([](State& s) { return s.streams.size(); });
}

long headrace_sim_direct_peer_copies() {
  return counter([](State& s) { return s.direct_peer_copies; });
}

long headrace_sim_staged_peer_copies() {
  return counter([](State& s) { return s.staged_peer_copies; });
}

long headrace_sim_rejected_calls() {
  return counter([](State& s) { return s.rejected_calls; });
}

long headrace_sim_is_pending(long work) {
  return counter([&](State& s) { return s.pending.contains(work); });
}

/// Whether the latest kernel would start only after this slow work.
long headrace_sim_last_launch_follows(long work) {
  return counter([&](State& s) { return s.last_launch_follows.contains(work); });
}

/// The text stays valid until this thread asks again.
const char* headrace_sim_last_rejection() {
  thread_local std::string copy;
  const std::lock_guard lock(state().mutex);
  copy = state().last_rejection;
  return copy.c_str();
}

}  // extern "C"
