// Undoing PNG's row filters, for four bytes in one word.
#pragma once

#include "core/portable.hpp"

namespace headrace::png {

enum Filter : std::uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

constexpr std::uint32_t kHighBits = 0x80808080;

HR_SHARED std::uint32_t each_distance(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __vabsdiffu4(a, b);
#else
  std::uint32_t distances = 0;
  for (int i = 0; i < 4; ++i) {
    const int difference = byte_of(a, i) - byte_of(b, i);
    distances |= static_cast<std::uint32_t>(greater(difference, -difference)) << (8 * i);
  }
  return distances;
#endif
}

HR_SHARED std::uint32_t each_sum(std::uint32_t a, std::uint32_t b) {
  return ((a & ~kHighBits) + (b & ~kHighBits)) ^ ((a ^ b) & kHighBits);
}

/// The high bit of each byte says whether it is at least as large in `a` as in `b`.
HR_SHARED std::uint32_t each_at_least(std::uint32_t a, std::uint32_t b) {
  return (a & ~b) | (~(a ^ b) & ((a | kHighBits) - (b & ~kHighBits)));
}

/// The bytes of `yes` where those of `condition` have their high bit, and else those of `no`.
HR_SHARED std::uint32_t each_choice(std::uint32_t condition, std::uint32_t yes, std::uint32_t no) {
#ifdef __CUDA_ARCH__
  std::uint32_t mask = 0;
  asm("prmt.b32 %0, %1, 0, 0xBA98;" : "=r"(mask) : "r"(condition));
#else
  const std::uint32_t mask = ((condition & kHighBits) >> 7) * 255;
#endif
  return (yes & mask) | (no & ~mask);
}

/// The neighbour that is nearest to left + above - corner. That sum needs more than a byte, but the corner
/// can only win if it lies between the others, and then its error is the distance between their errors.
HR_SHARED std::uint32_t each_paeth(std::uint32_t left, std::uint32_t above, std::uint32_t corner) {
  const std::uint32_t left_error = each_distance(above, corner);
  const std::uint32_t above_error = each_distance(left, corner);
  const std::uint32_t left_wins = each_at_least(above_error, left_error);
  const std::uint32_t corner_error = each_distance(left_error, above_error);
  const std::uint32_t is_outside = each_at_least(corner_error, each_distance(left, above));
  const std::uint32_t loses = each_at_least(corner_error, each_choice(left_wins, left_error, above_error));
  return each_choice(is_outside | loses, each_choice(left_wins, left, above), corner);
}

/// What any other filter predicts is the mean of two neighbours, of one with itself, or of nothing. It has no
/// branches, since the threads of a warp have rows of different filters.
HR_SHARED std::uint32_t each_mean(int filter, std::uint32_t left, std::uint32_t above) {
  const std::uint32_t a = filter == kNone ? 0 : filter == kUp ? above : left;
  const std::uint32_t b = filter == kAverage ? above : a;
  return (a & b) + ((a ^ b) >> 1 & ~kHighBits);
}

}  // namespace headrace::png
