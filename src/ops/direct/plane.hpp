// Operations in this folder run directly on tensors, at once and outside the planner. Their result is no
// image, or they change only a small part of one, or they are a single pass from memory to memory.
#pragma once

#include "core/rect.hpp"
#include "core/view.hpp"

namespace headrace::direct {

/// Rows and columns of values. The operation knows their type, and ignores that of the view.
struct Plane {
  /// What a GPU's thread can read with one instruction.
  static constexpr int kRunBytes = 16;

  View view;
  Size size;

  template <class T>
  HR_SHARED T& at(int x, int y = 0) const {
    return *pointer_to<T>(view.at(x, y));
  }

  /// A run is the part of a row that lies in one aligned kRunBytes. A row's last may be empty.
  HR_SHARED int runs_in_row(int value_bytes) const {
    const int length = kRunBytes / value_bytes;
    return divide_up(size.width + length - 1, length);
  }

  /// They are numbered in reading order.
  HR_SHARED int runs(int value_bytes) const { return runs_in_row(value_bytes) * size.height; }

  template <class T>
  struct alignas(kRunBytes) Run {
    static constexpr int kLength = kRunBytes / sizeof(T);
    T values[kLength];
  };

  /// Where a run starts, which may be left of the row.
  struct Start {
    int x, y;
  };

  template <class T>
  HR_SHARED Start start_of(int run) const {
    const int y = run / runs_in_row(sizeof(T));
    return {run % runs_in_row(sizeof(T)) * Run<T>::kLength -
                static_cast<int>(view.at(0, y) % kRunBytes / sizeof(T)),
            y};
  }

  /// Whether a whole Run lies there.
  template <class T>
  HR_SHARED bool has_run_at(Start start) const {
    return view.step_x == std::int64_t{sizeof(T)} && start.x >= 0 &&
           start.x + Run<T>::kLength <= size.width && view.at(start.x, start.y) % kRunBytes == 0;
  }

  /// Calls `visit(value, x, y)` for each value of a run, from left to right.
  template <class T, class Visit>
  HR_SHARED void for_each_in_run(int run, Visit visit) const {
    constexpr int kLength = Run<T>::kLength;
    const auto [first, y] = start_of<T>(run);
    if (has_run_at<T>({first, y})) {
      const Run<T> read = at<const Run<T>>(first, y);
      HR_UNROLL
      for (int i = 0; i < kLength; ++i) visit(read.values[i], first + i, y);
    } else {
      HR_NO_UNROLL
      for (int x = greater(first, 0); x < lesser(first + kLength, size.width); ++x)
        visit(at<const T>(x, y), x, y);
    }
  }
};

}  // namespace headrace::direct
