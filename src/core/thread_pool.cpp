#include "core/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/portable.hpp"
#include "core/process.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace {

// Waking a sleeping thread takes about as long as several images do, so a wait starts by polling.
constexpr std::chrono::microseconds kPollTime{100};

template <class Predicate>
void poll_briefly(Predicate done) {
  const auto deadline = std::chrono::steady_clock::now() + kPollTime;
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

struct Loop {
  const std::function<void(std::size_t)>& body;
  std::size_t count;
  std::size_t grain;
  std::atomic<std::size_t> next{0};
  std::atomic<int> helpers{0};
  std::atomic_flag failed = {};
  std::exception_ptr error = nullptr;

  void work() noexcept {
    try {
      for (std::size_t first = next.fetch_add(grain); first < count; first = next.fetch_add(grain)) {
        for (std::size_t i = first; i < std::min(first + grain, count); ++i) body(i);
      }
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }
};

class Pool {
 public:
  void run(Loop& loop, std::size_t wanted_helpers, std::size_t allowed_helpers) {
    {
      const std::lock_guard lock(mutex_);
      allowed_ = allowed_helpers;
      grow(std::min(allowed_, busy_ + wanted_helpers));
      open_.push_back(&loop);
      has_work_ = true;
    }
    for (std::size_t i = 0; i < wanted_helpers; ++i) work_arrived_.notify_one();
    loop.work();
    std::unique_lock lock(mutex_);
    close(loop);
    lock.unlock();
    poll_briefly([&] { return loop.helpers == 0; });
    lock.lock();
    helper_left_.wait(lock, [&] { return loop.helpers == 0; });
  }

 private:
  void close(Loop& loop) {
    std::erase(open_, &loop);
    has_work_ = !open_.empty();
  }

  void grow(std::size_t wanted) {
    if (threads_ >= wanted) return;
    // New threads inherit this mask, which leaves signals such as Ctrl-C to the program's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; threads_ < wanted; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads. The loop still ends, on those that exist.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "headrace");
    for (;;) {
      poll_briefly([this] { return has_work_.load(); });
      std::unique_lock lock(mutex_);
      work_arrived_.wait(lock, [this] { return !open_.empty() && busy_ < allowed_; });
      Loop& loop = *open_.front();
      ++loop.helpers;
      ++busy_;
      lock.unlock();
      loop.work();
      lock.lock();
      close(loop);
      --busy_;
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
  std::size_t allowed_ = 0;
};

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, std::size_t grain) {
  Loop loop{body, count, grain};
  const auto threads = static_cast<std::size_t>(get(Setting::Threads));
  const std::size_t useful = std::min(threads, divide_up(count, grain));
  if (useful > 1) {
    process_local<Pool>().run(loop, useful - 1, threads - 1);
  } else {
    loop.work();
  }
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace headrace
