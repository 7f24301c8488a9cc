// torch's mean of one channel in float32, with the order of additions that it has on one thread.
//
// torch deals the values out to 32 lanes. Each lane adds a run of values, then a run of such sums, and so on
// over four levels. LaneSums does the first two levels side by side, and Mean the rest.
#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops::torchvision {

constexpr int kLanes = 32;

/// The length of a run, for lanes of `length` values.
HR_SHARED int run_length(int length) {
  int bits = 0;
  while (bits < 31 && 1 << bits < length) ++bits;
  return 1 << greater(4, bits / 4);
}

/// Makes a column for each lane, and a row for each finished sum of the second level. The last row holds what
/// is left over: the sums of the second and first levels, and the lane's value after its last whole round.
struct LaneSums : WarpOp {
  static constexpr std::string_view name = "lane_sums";
  static constexpr bool lengthy = true;

  static void fields(auto&& /*visit*/) {}

  static Format output(const Format& in) {
    const std::int64_t count = area(whole(in.size));
    if (require_plain_type(name, in).channels() != 1 || count < kLanes || count > INT32_MAX / 2)
      refuse("{}: the image must have one channel, and {} to {} pixels", name, kLanes, INT32_MAX / 2);
    const int length = static_cast<int>(count / kLanes);
    const int run = run_length(length);
    return in.with(Size{kLanes, length / (run * run) + 1}).with(DType::Float32).with_channels(3);
  }

  static Rect needs(Rect /*wanted*/, const Format& in) { return whole(in.size); }
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }

  HR_SHARED static Pixel sample(const View& view, const Format& in, int lane, int row) {
    const int count = in.size.width * in.size.height;
    const int length = count / kLanes;
    const int run = run_length(length);
    const auto value = [&](int round) {
      const int index = round * kLanes + lane;
      return index < count ? channel_value(load(view, index % in.size.width, index / in.size.width), in, 0)
                           : 0;
    };
    Pixel sums;
    const int end = lesser((row + 1) * run * run, length);
    HR_NO_UNROLL
    for (int round = row * run * run; round < end;) {
      sums.floats[1] += value(round++);
      if ((round & (run - 1)) == 0) sums.floats[0] += sums.floats[1], sums.floats[1] = 0;
    }
    sums.floats[2] = value(length);
    return sums;
  }
};

/// One value, from the LaneSums of `count` pixels.
struct Mean : WarpOp {
  static constexpr std::string_view name = "mean_of_lanes";
  static constexpr bool lengthy = true;
  std::int32_t count = kLanes;

  void fields(auto&& visit) { visit("count", count); }

  Format output(const Format& in) const {
    if (in.size.width != kLanes || in.size.height < 1 || in.dtype != DType::Float32 || in.channels() != 3)
      refuse("{}: the image must be the result of {}", name, LaneSums::name);
    return in.with(Size{1, 1}).with_channels(1);
  }

  static Rect needs(Rect /*wanted*/, const Format& in) { return whole(in.size); }
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }

  HR_SHARED float lane_total(const View& view, int lane, int last_row) const {
    const int run = run_length(count / kLanes);
    float third = 0;
    float fourth = 0;
    HR_NO_UNROLL
    for (int row = 0; row < last_row;) {
      third += load(view, lane, row++).floats[0];
      if ((row & (run - 1)) == 0) fourth += third, third = 0;
    }
    const Pixel rest = load(view, lane, last_row);
    return rest.floats[1] + rest.floats[0] + third + fourth;
  }

  /// The lanes are four vectors of eight. Whole vectors that are left over join the first, and single values
  /// start the final sum.
  HR_SHARED Pixel sample(const View& view, const Format& in, int /*x*/, int /*y*/) const {
    constexpr int kVector = 8;
    const int last_row = in.size.height - 1;
    const int left_over = count & (kLanes - 1);
    const int in_vectors = left_over / kVector * kVector;
    float total = 0;
    HR_NO_UNROLL
    for (int lane = in_vectors; lane < left_over; ++lane) total += load(view, lane, last_row).floats[2];
    HR_NO_UNROLL
    for (int place = 0; place < kVector; ++place) {
      float sum = 0;
      HR_NO_UNROLL
      for (int lane = place; lane < kLanes; lane += kVector) {
        sum += lane_total(view, lane, last_row);
        HR_NO_UNROLL
        for (int i = place; i < in_vectors && lane == place; i += kVector)
          sum += load(view, i, last_row).floats[2];
      }
      total += sum;
    }
    return {0, {total / static_cast<float>(count)}};
  }
};

}  // namespace headrace::ops::torchvision
