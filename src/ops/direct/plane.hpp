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

  /// Calls `visit(value, x, y)` for each value of a run, from left to right.
  template <class T, class Visit>
  HR_SHARED void for_each_in_run(int run, Visit visit) const {
    constexpr int kLength = kRunBytes / sizeof(T);
    const int y = run / runs_in_row(sizeof(T));
    const int first =
        run % runs_in_row(sizeof(T)) * kLength - static_cast<int>(view.at(0, y) % kRunBytes / sizeof(T));
    if (view.step_x == std::int64_t{sizeof(T)} && first >= 0 && first + kLength <= size.width) {
      struct alignas(kRunBytes) Run {
        T values[kLength];
      };
      const Run read = at<const Run>(first, y);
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
