// Memory that queued work uses, and that would otherwise be freed under it.
#pragma once

#include <list>

#include "backend/cuda/handles.hpp"

namespace headrace::cuda {

/// Each call on the context drops what is finished. So does a background thread, in case no call comes.
class Held {
 public:
  /// Only a primary context is `swept`: the caller may destroy any other under that thread's feet.
  Held(Handles& handles, bool swept) : handles_(handles), swept_(swept) {}

  void until(Event done, std::shared_ptr<void> object);
  /// Holds `object` until all that these contexts have queued is done. It calls no CUDA.
  void until_idle(std::vector<Handles*> contexts, std::shared_ptr<void> object);

  /// Returns whether anything is left. An owner's release may take Python's lock, so hold none of ours.
  bool drop_finished();

 private:
  struct Entry {
    Event done;
    /// Those whose work is to be waited for after `done`.
    std::vector<Handles*> contexts;
    std::shared_ptr<void> object;

    bool is_finished();
  };

  void add(Entry entry);

  Handles& handles_;
  bool swept_;
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace headrace::cuda
