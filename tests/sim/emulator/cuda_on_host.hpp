// The part of CUDA C++ that the kernels use, for a host compiler. Include it before them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "emulator/emulator.hpp"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static

inline constexpr const sim::emulator::Index& threadIdx = sim::emulator::position.thread;
inline constexpr const sim::emulator::Index& blockIdx = sim::emulator::position.block;
inline constexpr const sim::emulator::Index& blockDim = sim::emulator::position.block_size;
inline constexpr const sim::emulator::Index& gridDim = sim::emulator::position.grid_size;
inline constexpr int warpSize = sim::emulator::kWarpSize;

/// Stands for `extern __shared__`: exactly the launch's bytes, full of junk when a block starts.
inline unsigned char* emulated_dynamic_shared() { return sim::emulator::position.dynamic_shared; }

// Vectors have the GPU's alignment, so that UBSan reports what would be a misaligned address there.

#define HEADRACE_VECTORS(name, T)                            \
  struct alignas(2 * sizeof(T)) name##2 {                    \
    T x, y;                                                  \
  };                                                         \
  struct alignas(4 * sizeof(T)) name##4 {                    \
    T x, y, z, w;                                            \
  };                                                         \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HEADRACE_VECTORS(uchar, unsigned char)
HEADRACE_VECTORS(short, short)
HEADRACE_VECTORS(ushort, unsigned short)
HEADRACE_VECTORS(int, int)
HEADRACE_VECTORS(uint, unsigned)
HEADRACE_VECTORS(float, float)
#undef HEADRACE_VECTORS

// Barriers and warp operations.

inline void __syncthreads() { sim::emulator::meet_block(false); }
inline int __syncthreads_count(int vote) { return sim::emulator::meet_block(vote != 0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0 ? 1 : 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(vote == 0) == 0 ? 1 : 0; }
inline void __threadfence() {}
inline void __threadfence_block() {}

inline void __syncwarp(unsigned mask = ~0U) { meet_warp(sim::emulator::WarpOperation::kSync, mask, 0); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return meet_warp(sim::emulator::WarpOperation::kVote, mask, vote != 0 ? 1 : 0).ballot;
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0 ? 1 : 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0 ? 1 : 0; }

namespace sim::emulator {

inline int lane_within(int width) { return static_cast<int>(position.thread.x) & (width - 1); }

/// The value of the lane `distance` after this one. As in CUDA, small integers are promoted.
template <class T>
auto shuffle(WarpOperation operation, unsigned mask, T value, int distance) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::uint64_t));
  auto promoted = +value;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &promoted, sizeof promoted);
  const int source = lane_within(warpSize) + distance;
  bits = meet_warp(operation, mask, bits).values[static_cast<size_t>(source)];
  std::memcpy(&promoted, &bits, sizeof promoted);
  return promoted;
}

}  // namespace sim::emulator

template <class T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  using namespace sim::emulator;
  return shuffle(WarpOperation::kShuffle, mask, value, (source & (width - 1)) - lane_within(width));
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  using namespace sim::emulator;
  const int distance = static_cast<int>(delta % kWarpSize);
  return shuffle(WarpOperation::kShuffleUp, mask, value, lane_within(width) >= distance ? -distance : 0);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  using namespace sim::emulator;
  const int distance = static_cast<int>(delta % kWarpSize);
  return shuffle(WarpOperation::kShuffleDown, mask, value,
                 lane_within(width) + distance < width ? distance : 0);
}

template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
  using namespace sim::emulator;
  const int lane = lane_within(warpSize);
  const int distance = (lane ^ (lane_mask & (warpSize - 1))) - lane;
  return shuffle(WarpOperation::kShuffleXor, mask, value,
                 lane_within(width) + distance < width ? distance : 0);
}

// Arithmetic.

template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto min(A a, B b) {
  using T = decltype(a + b);
  return static_cast<T>(b) < static_cast<T>(a) ? static_cast<T>(b) : static_cast<T>(a);
}

template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto max(A a, B b) {
  using T = decltype(a + b);
  return static_cast<T>(a) < static_cast<T>(b) ? static_cast<T>(b) : static_cast<T>(a);
}

inline int __popc(unsigned value) { return std::popcount(value); }
inline int __clz(int value) { return std::countl_zero(static_cast<unsigned>(value)); }
inline int __ffs(int value) { return __builtin_ffs(value); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> (shift & 31));
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i)
    result |= static_cast<unsigned>(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}

// Memory. Only one thread runs at a time, so plain updates are atomic.

template <class T>
T __ldg(const T* address) {
  return *address;
}

#define HEADRACE_ATOMIC(name, result)                 \
  template <class T>                                  \
  T name(T* address, std::type_identity_t<T> value) { \
    return std::exchange(*address, result);           \
  }
HEADRACE_ATOMIC(atomicAdd, (*address + value))
HEADRACE_ATOMIC(atomicSub, (*address - value))
HEADRACE_ATOMIC(atomicMin, min(*address, value))
HEADRACE_ATOMIC(atomicMax, max(*address, value))
HEADRACE_ATOMIC(atomicOr, (*address | value))
HEADRACE_ATOMIC(atomicAnd, (*address & value))
HEADRACE_ATOMIC(atomicExch, value)
#undef HEADRACE_ATOMIC
