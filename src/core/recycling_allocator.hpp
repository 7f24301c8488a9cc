// An allocator for small objects that come and go by the thousand.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace headrace {

/// Each thread keeps some freed objects for its next ones. A batch frees far more than malloc's own
/// thread cache holds, and malloc's next level took a third of the time to record and plan it.
template <class T>
struct RecyclingAllocator {
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  explicit RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    if (count != 1 || shelf.first == nullptr) return std::allocator<T>().allocate(count);
    ++shelf.room;
    return reinterpret_cast<T*>(std::exchange(shelf.first, shelf.first->next));
  }

  void deallocate(T* object, std::size_t count) {
    if (count != 1 || shelf.room == 0) return std::allocator<T>().deallocate(object, count);
    thread_local const Clearer clearer;
    --shelf.room;
    shelf.first = new (object) Spare{shelf.first};
  }

  friend bool operator==(RecyclingAllocator, RecyclingAllocator) { return true; }

 private:
  struct Spare {
    Spare* next;
  };

  // It has no destructor, so objects may still be freed after the Clearer has run.
  struct Shelf {
    Spare* first = nullptr;
#ifdef __SANITIZE_ADDRESS__
    std::size_t room = 0;
#else
    std::size_t room = 8192;
#endif
  };

  struct Clearer {
    ~Clearer() {
      while (shelf.first != nullptr) std::allocator<T>().deallocate(RecyclingAllocator().allocate(1), 1);
      shelf.room = 0;
    }
  };

  static inline thread_local constinit Shelf shelf{};
};

}  // namespace headrace
