#pragma once

#include "core/portable.hpp"

namespace headrace::direct {

/// Copies between two arrays of one shape, whatever their type and strides, in units of up to 16 bytes.
struct Copy {
  static constexpr int kMostAxes = 8;
  static constexpr int kLargestUnit = 16;

  struct Axis {
    std::int64_t length;
    /// In bytes.
    std::int64_t from_step, to_step;
  };

  Address from, to;
  int unit_bytes;
  int axis_count;
  /// The innermost is first.
  Axis axes[kMostAxes];
  std::int64_t units;

  HR_SHARED void copy_unit(std::int64_t index) const {
    Address source = from;
    Address target = to;
    for (int i = 0; i < axis_count; ++i) {
      const std::int64_t rest = i + 1 == axis_count ? 0 : index / axes[i].length;
      const std::int64_t place = index - rest * axes[i].length;
      source += static_cast<Address>(place * axes[i].from_step);
      target += static_cast<Address>(place * axes[i].to_step);
      index = rest;
    }
    switch (unit_bytes) {
      case 1: return move<1>(source, target);
      case 2: return move<2>(source, target);
      case 4: return move<4>(source, target);
      case 8: return move<8>(source, target);
      default: return move<kLargestUnit>(source, target);
    }
  }

  template <int Bytes>
  HR_SHARED static void move(Address source, Address target) {
    struct alignas(Bytes) Unit {
      std::uint8_t bytes[Bytes];
    };
    *pointer_to<Unit>(target) = *pointer_to<const Unit>(source);
  }
};

}  // namespace headrace::direct
