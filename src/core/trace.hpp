// Named ranges on a profiler's timeline (NVTX). They cost next to nothing when no profiler listens.
#pragma once

namespace headrace {

void push_range(const char* name) noexcept;
void pop_range() noexcept;

class TraceRange {
 public:
  explicit TraceRange(const char* name) noexcept { push_range(name); }
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange() { pop_range(); }
};

}  // namespace headrace
