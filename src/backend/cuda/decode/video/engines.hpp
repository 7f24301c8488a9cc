// The threads that keep one context's video engines busy, and the queue of runs that they share.
//
// A stream of packets occupies one engine, and its thread mostly waits. So these are not the pool's threads,
// of which there may be fewer than engines. A few more threads decode on the host while runs are queued.
#pragma once

#include <condition_variable>
#include <deque>

#include "backend/cuda/decode/video/pass.hpp"

namespace headrace::cuda {

/// The frames that a part needs of one run.
struct RunJob {
  enum class State : std::uint8_t { Queued, Running, Decoded, LeftToHost };

  std::vector<Planes> frames;
  /// Belongs to Engines, from add() until await() or withdraw() returns.
  State state = State::LeftToHost;
};

/// Lives as long as the process. Any thread may call it, with the context current.
class Engines {
 public:
  /// Queues the jobs, or leaves them all to the host if there is no NVDEC.
  void add(std::span<RunJob> jobs);
  void await(std::span<const RunJob> jobs);
  /// Takes back those that have not begun, and waits for the others.
  void withdraw(std::span<RunJob> jobs);
  void release_idle() { sessions_.release_idle(); }

 private:
  void start_threads();
  [[noreturn]] void serve(CUcontext context, bool is_on_host);
  bool decodes_on_nvdec(const RunJob& job);
  void prove(const RunJob& job, const KindOfPass& kind);

  SessionPool sessions_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable ended_;
  std::deque<RunJob*> queue_;
  bool has_started_ = false;
  /// Why there are no threads.
  std::string absence_;
  std::size_t engine_threads_ = 0;
  std::size_t busy_engine_threads_ = 0;
  /// How many passes of each kind have matched the host's, or a negative number once one has not.
  std::map<KindOfPass, int> proofs_;
};

}  // namespace headrace::cuda
