// Events and streams of one context.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/cuda/driver/driver.hpp"
#include "core/process.hpp"

namespace headrace::cuda {

/// A point in a context's work. Null is a point that has passed.
using Event = std::shared_ptr<CUevent_st>;

/// The driver's number for a context, which is never used again, or nothing for a destroyed one.
std::optional<unsigned long long> id_of(CUcontext context);

bool has_passed(const Event& event);
void wait_on_host(const Event& event);
/// The stream's context must be current. The event may be of any.
void wait_on_stream(CUstream stream, const Event& event);

/// Handles are reused and never destroyed. So dropping one calls no CUDA, and is safe on any thread,
/// at exit, and after the caller has destroyed the context.
template <class Object>
class Recycler {
 public:
  template <class Make>
  std::shared_ptr<Object> take(Make make) {
    Object* object = nullptr;
    if (const std::lock_guard lock(mutex_); !spare_.empty()) {
      object = spare_.back();
      spare_.pop_back();
    }
    return {object != nullptr ? object : make(), [this](Object* dropped) {
              if (fork_depth() != depth_) return;
              const std::lock_guard lock(mutex_);
              spare_.push_back(dropped);
            }};
  }

 private:
  const unsigned depth_ = fork_depth();
  std::mutex mutex_;
  std::vector<Object*> spare_;
};

class Handles;

/// A stream that a caller has named. Its handle is used only during a call that names it: at any other time
/// it may be destroyed, or capturing a graph.
class UserStream {
 public:
  UserStream(Handles& context, CUstream handle) : context_(context), handle_(handle) {}

  Handles& context() const { return context_; }
  CUstream handle() const { return handle_; }

  /// Records an event, called a mark, after the work queued on the stream. Marks are numbered from 1, in the
  /// order in which their recording begins.
  Event mark();
  std::uint64_t marks_begun() const { return marks_begun_; }
  std::uint64_t latest_number() const { return latest_number_; }
  Event latest() const;

 private:
  Handles& context_;
  CUstream handle_;
  std::atomic<std::uint64_t> marks_begun_ = 0;
  std::atomic<std::uint64_t> latest_number_ = 0;
  mutable std::mutex mutex_;
  Event latest_;
};

class Handles {
 public:
  Handles(CUcontext context, unsigned long long id) : context_(context), id_(id) {}

  CUcontext context() const { return context_; }
  /// False once the caller has destroyed the context, also where a new one has its handle.
  bool is_alive() const { return id_of(context_) == id_; }

  /// The point after what is queued on `stream`. The context must be current.
  Event mark(CUstream stream);
  /// Waits on the host for what is queued on any of the context's streams. It stalls the GPU, so it is rare.
  void wait_for_everything();
  std::shared_ptr<CUstream_st> stream();

  /// The one object for a caller's stream. It refuses a stream in a capture. The context must be current.
  std::shared_ptr<UserStream> user_stream(CUstream handle);
  /// Stands for any stream that uses our memory without the caller having named it.
  std::shared_ptr<UserStream> unknown_stream() const { return unknown_; }

 private:
  Event event();

  CUcontext context_;
  unsigned long long id_;
  Recycler<CUevent_st> events_;
  Recycler<CUstream_st> streams_;
  const std::shared_ptr<UserStream> unknown_ = std::make_shared<UserStream>(*this, nullptr);
  std::mutex users_mutex_;
  /// Keyed by both the handle and the stream's id, since a handle may mean another stream later, or in
  /// another thread.
  std::map<std::pair<CUstream, unsigned long long>, std::weak_ptr<UserStream>> users_;
};

}  // namespace headrace::cuda
