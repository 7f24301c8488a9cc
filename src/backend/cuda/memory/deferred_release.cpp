#include "backend/cuda/memory/deferred_release.hpp"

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
  void watch(DeferredRelease& release) {
    const std::lock_guard lock(mutex_);
    if (watched_.empty()) changed_.notify_all();
    watched_.insert(&release);
    if (!std::exchange(started_, true)) start();
  }

  void stop() {
    // The wait has a time limit, since exit() may be called by a thread that holds a lock, such as the GIL,
    // which releasing an object needs.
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
      std::set<DeferredRelease*> round = std::exchange(watched_, {});
      sweeping_ = true;
      lock.unlock();
      std::erase_if(round, [](DeferredRelease* release) { return !has_more(*release); });
      lock.lock();
      watched_.merge(round);
      sweeping_ = false;
      changed_.notify_all();
      changed_.wait(lock, [this] { return !watched_.empty(); });
    }
  }

  static bool has_more(DeferredRelease& release) {
    try {
      return release.drop_finished();
    } catch (const std::exception&) {
      return false;  // The context has failed. Its next call says so.
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<DeferredRelease*> watched_;
  bool started_ = false;
  bool sweeping_ = false;
  bool stopped_ = false;
};

}  // namespace

void stop_background_work() { process_local<Sweeper>().stop(); }

void DeferredRelease::until(Event done, std::shared_ptr<void> object) {
  add({std::move(done), {}, {}, std::move(object)});
}

void DeferredRelease::until_over(Loans loans, std::shared_ptr<void> object) {
  constexpr std::chrono::seconds kPatience{1};
  add({nullptr, std::move(loans), Clock::now() + kPatience, std::move(object)});
}

void DeferredRelease::add(Entry entry) {
  {
    const std::lock_guard lock(mutex_);
    entries_.push_back(std::move(entry));
  }
  if (swept_) process_local<Sweeper>().watch(*this);
}

bool DeferredRelease::drop_finished() {
  // The mode also covers the release of the objects, whose owners may free GPU memory during a capture.
  const RelaxedCapture relaxed;
  std::list<Entry> finished;  // These are destroyed after the lock is released.
  std::unique_lock lock(mutex_);
  if (entries_.empty() || !handles_.is_alive()) return false;
  const ContextScope scope(handles_.context());
  // Every entry is checked, so that one slow stream does not delay the entries of other streams.
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (has_passed(entry->done) && (entry->loans.are_over() || Clock::now() > entry->deadline))
      finished.splice(finished.end(), entries_, entry);
  }
  const bool any_left = !entries_.empty();
  lock.unlock();
  for (const Entry& entry : finished) entry.loans.wait();
  return any_left;
}

void DeferredRelease::drop_all() {
  std::list<Entry> all;
  {
    const std::lock_guard lock(mutex_);
    all.swap(entries_);
  }
  for (const Entry& entry : all) {
    wait_on_host(entry.done);
    entry.loans.wait();
  }
}

}  // namespace headrace::cuda
