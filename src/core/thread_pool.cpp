#include "core/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/interruption.hpp"
#include "core/portable.hpp"
#include "core/process.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace pool {

using Clock = std::chrono::steady_clock;

// Waking a sleeping thread takes about as long as several images do, so a wait starts by polling. A thread
// whose last wait was short polls for longer: its caller is probably in a tight loop of batches.
constexpr std::chrono::microseconds kShortPoll{100};
constexpr std::chrono::microseconds kLongPoll{1000};

template <class Predicate>
bool poll_until(Clock::time_point deadline, Predicate done) {
  while (!done()) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// The pool's lock is held for far less time than it takes to sleep and wake.
std::unique_lock<std::mutex> take_promptly(std::mutex& mutex) {
  if (!poll_until(Clock::now() + kShortPoll, [&] { return mutex.try_lock(); })) mutex.lock();
  return {mutex, std::adopt_lock};
}

struct Loop;
thread_local const Loop* running = nullptr;
thread_local bool is_ahead = false;

// Ends a body whose loop has been given up.
struct Dropped {};

struct Loop {
  const std::function<void(std::size_t)>& body;
  std::size_t count;
  std::size_t grain;
  bool is_urgent = !is_ahead;
  std::atomic<std::size_t> next{0};
  std::atomic<int> helpers{0};
  std::atomic<bool> dropped{false};
  /// What a thread of the pool threw.
  std::exception_ptr error = nullptr;

  /// Returns whether this call was the first.
  bool drop() {
    next = count;
    return !dropped.exchange(true);
  }

  std::exception_ptr work() noexcept {
    const Loop* outer = std::exchange(running, this);
    std::exception_ptr thrown;
    try {
      for (std::size_t first = next.fetch_add(grain); first < count; first = next.fetch_add(grain)) {
        for (std::size_t i = first; i < std::min(first + grain, count); ++i) body(i);
        Interruptible::poll();
      }
    } catch (const Dropped&) {
      // The thread that cancelled the loop reports the error.
    } catch (...) {
      thrown = std::current_exception();
    }
    running = outer;
    return thrown;
  }

  void help() noexcept {
    if (std::exception_ptr thrown = work(); thrown && drop()) error = std::move(thrown);
  }
};

class Pool {
 public:
  void open(Loop& loop, std::size_t wanted_helpers, std::size_t allowed_helpers) {
    std::unique_lock lock = take_promptly(mutex_);
    allowed_ = allowed_helpers;
    grow(std::min(allowed_, busy_ + wanted_helpers));
    open_.push_back(&loop);
    note_work();
    const std::size_t polling = threads_ - busy_ - asleep_;
    const std::size_t to_wake = std::min(asleep_, wanted_helpers - std::min(wanted_helpers, polling));
    const bool wake_all = to_wake > 1 && to_wake == asleep_;
    lock.unlock();
    if (wake_all) work_arrived_.notify_all();
    for (std::size_t i = 0; !wake_all && i < to_wake; ++i) work_arrived_.notify_one();
  }

  /// For a loop that needs no more threads. Waits for a while, and returns whether all have left it.
  bool await_end(Loop& loop) {
    std::unique_lock lock = take_promptly(mutex_);
    close(loop);
    lock.unlock();
    if (poll_until(Clock::now() + kLongPoll, [&] { return loop.helpers == 0; })) return true;
    lock.lock();
    return helper_left_.wait_for(lock, Interruptible::kInterval / 2, [&] { return loop.helpers == 0; });
  }

  bool is_awake() {
    const std::unique_lock lock = take_promptly(mutex_);
    return threads_ > busy_ + asleep_;
  }

 private:
  void note_work() { has_work_ = !open_.empty() && busy_ < allowed_; }

  void close(Loop& loop) {
    std::erase(open_, &loop);
    note_work();
  }

  void grow(std::size_t wanted) {
    // Where the system allows no more threads, the loop still ends, on those that exist.
    while (threads_ < wanted && start_thread([this] { serve(); })) ++threads_;
  }

  // Returns with the lock, and with work to take.
  std::unique_lock<std::mutex> await_work(Clock::time_point stop_polling) {
    while (poll_until(stop_polling, [this] { return has_work_.load(); })) {
      if (std::unique_lock lock = take_promptly(mutex_); has_work_) return lock;
    }
    std::unique_lock lock(mutex_);
    ++asleep_;
    work_arrived_.wait(lock, [this] { return has_work_.load(); });
    --asleep_;
    return lock;
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "headrace");
    for (auto patience = kShortPoll;;) {
      const Clock::time_point idle_since = Clock::now();
      std::unique_lock lock = await_work(idle_since + patience);
      Loop& loop =
          **std::ranges::min_element(open_, {}, [](const Loop* open) { return open->helpers.load(); });
      ++loop.helpers;
      ++busy_;
      note_work();
      lock.unlock();
      patience = Clock::now() - idle_since < kLongPoll ? kLongPoll : kShortPoll;
      if (!loop.is_urgent) patience = {};
      loop.help();
      lock = take_promptly(mutex_);
      --busy_;
      close(loop);
      // The caller may return as soon as it sees zero, so `loop` is not touched after this.
      if (--loop.helpers == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable helper_left_;
  std::vector<Loop*> open_;
  std::atomic<bool> has_work_{false};
  std::size_t threads_ = 0;
  std::size_t busy_ = 0;
  std::size_t asleep_ = 0;
  std::size_t allowed_ = 0;
};

// A loop, for as long as the pool's threads may work on it.
class SharedLoop {
 public:
  /// No thread is asked for the first `own_turns` of `grain` indices, since the caller is about to take them.
  SharedLoop(std::size_t count, const std::function<void(std::size_t)>& body, std::size_t grain,
             std::size_t own_turns)
      : loop_{body, count, grain} {
    const auto allowed = static_cast<std::size_t>(get(Setting::Threads)) - 1;
    const std::size_t turns = divide_up(count, grain);
    if (allowed == 0 || turns <= own_turns) return;
    pool_ = &process_local<Pool>();
    pool_->open(loop_, std::min(allowed, turns - own_turns), allowed);
  }
  SharedLoop(const SharedLoop&) = delete;
  SharedLoop& operator=(const SharedLoop&) = delete;
  ~SharedLoop() { give_up(); }

  bool take_one() {
    const std::size_t index = loop_.next++;
    if (index < loop_.count) loop_.body(index);
    return index < loop_.count;
  }

  // A thread of the pool stays with a loop until no index is left.
  void wait(int enough_helpers = std::numeric_limits<int>::max()) {
    try {
      const bool takes_part = loop_.helpers < std::max(enough_helpers, 1);
      if (const std::exception_ptr thrown = takes_part ? loop_.work() : nullptr)
        std::rethrow_exception(thrown);
      do Interruptible::poll();
      while (!leave_pool());
    } catch (...) {
      give_up();
      throw;
    }
    if (loop_.error) std::rethrow_exception(loop_.error);
  }

 private:
  bool leave_pool() {
    if (pool_ != nullptr && pool_->await_end(loop_)) pool_ = nullptr;
    return pool_ == nullptr;
  }

  void give_up() {
    loop_.drop();
    while (!leave_pool()) {
    }
  }

  Loop loop_;
  Pool* pool_ = nullptr;
};

}  // namespace pool

bool start_thread(std::function<void()> body) {
  // The thread inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread(std::move(body)).detach();
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, std::size_t grain) {
  pool::SharedLoop(count, body, grain, 1).wait();
}

void work_ahead() { pool::is_ahead = true; }

bool works_ahead() { return pool::is_ahead; }

bool is_pool_awake() { return process_local<pool::Pool>().is_awake(); }

void stop_if_dropped() {
  if (pool::running != nullptr && pool::running->dropped.load(std::memory_order_relaxed))
    throw pool::Dropped{};
  Interruptible::poll();
}

struct BackgroundLoop::State {
  State(std::size_t count, std::function<void(std::size_t)> given)
      : body(std::move(given)), loop(count, body, 1, 0) {}

  std::function<void(std::size_t)> body;
  pool::SharedLoop loop;
};

BackgroundLoop::BackgroundLoop(std::size_t count, std::function<void(std::size_t)> body)
    : state_(std::make_unique<State>(count, std::move(body))) {}

BackgroundLoop::~BackgroundLoop() = default;

bool BackgroundLoop::take_one() { return state_->loop.take_one(); }

void BackgroundLoop::wait() { state_->loop.wait(); }

void BackgroundLoop::leave_to(int threads) { state_->loop.wait(threads); }

}  // namespace headrace
