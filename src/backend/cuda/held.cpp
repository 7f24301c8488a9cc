#include "backend/cuda/held.hpp"

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <set>
#include <thread>
#include <utility>

#include "backend/cuda/cuda.hpp"

namespace headrace::cuda {
namespace {

// The background thread. It polls, since waiting for one event would keep it from all others.
class Sweeper {
 public:
  void watch(Held& held) {
    const std::lock_guard lock(mutex_);
    if (watched_.empty()) changed_.notify_all();
    watched_.insert(&held);
    if (!std::exchange(started_, true)) start();
  }

  void stop() {
    // The limit is for an exit() from a thread that holds a lock which an owner's release needs.
    constexpr std::chrono::seconds kPatience{2};
    std::unique_lock lock(mutex_);
    stopped_ = true;
    changed_.wait_until(lock, std::chrono::system_clock::now() + kPatience, [this] { return !sweeping_; });
  }

 private:
  void start() {
    // Registered after the driver's own handlers, so it runs before them.
    std::atexit(stop_background_work);
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads. Calls still drop what is finished.
    }
  }

  void serve() {
    constexpr std::chrono::milliseconds kPause{50};
    pthread_setname_np(pthread_self(), "headrace-sweep");
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    for (;;) {
      std::this_thread::sleep_for(kPause);
      std::unique_lock lock(mutex_);
      if (stopped_) return;
      std::set<Held*> round = std::exchange(watched_, {});
      sweeping_ = true;
      lock.unlock();
      // Otherwise asking about an event would break a graph that another thread is capturing.
      CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
      driver().cuThreadExchangeStreamCaptureMode(&mode);
      std::erase_if(round, [](Held* held) { return !has_more(*held); });
      lock.lock();
      watched_.merge(round);
      sweeping_ = false;
      changed_.notify_all();
      changed_.wait(lock, [this] { return !watched_.empty(); });
    }
  }

  static bool has_more(Held& held) {
    try {
      return held.drop_finished();
    } catch (const std::exception&) {
      return false;  // The context has failed. Its next call says so.
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<Held*> watched_;
  bool started_ = false;
  bool sweeping_ = false;
  bool stopped_ = false;
};

}  // namespace

void stop_background_work() { process_local<Sweeper>().stop(); }

void Held::until(Event done, std::shared_ptr<void> object) { add({std::move(done), {}, std::move(object)}); }

void Held::until_idle(std::vector<Handles*> contexts, std::shared_ptr<void> object) {
  add({nullptr, std::move(contexts), std::move(object)});
}

void Held::add(Entry entry) {
  {
    const std::lock_guard lock(mutex_);
    entries_.push_back(std::move(entry));
  }
  if (swept_) process_local<Sweeper>().watch(*this);
}

bool Held::Entry::is_finished() {
  while (has_passed(done)) {
    if (contexts.empty()) return true;
    done = contexts.back()->is_alive() ? contexts.back()->mark_everything() : nullptr;
    contexts.pop_back();
  }
  return false;
}

bool Held::drop_finished() {
  std::list<Entry> finished;  // Declared first, so that it is dropped after the lock.
  const std::lock_guard lock(mutex_);
  if (entries_.empty() || !handles_.is_alive()) return false;
  const ContextScope scope(handles_.context());
  // All are looked at, so that one slow stream keeps only its own.
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->is_finished()) finished.splice(finished.end(), entries_, entry);
  }
  return !entries_.empty();
}

}  // namespace headrace::cuda
