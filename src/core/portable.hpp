// What code needs to compile for both the host and the GPU.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define HR_SHARED __host__ __device__ __forceinline__
#else
#define HR_SHARED inline
#endif

#ifdef __CUDA_ARCH__
#define HR_UNROLL _Pragma("unroll")
#define HR_NO_UNROLL _Pragma("unroll 1")
#else
#define HR_UNROLL
#define HR_NO_UNROLL
#endif

namespace headrace {

template <class T>
HR_SHARED constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
HR_SHARED constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
HR_SHARED constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class T>
HR_SHARED constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
HR_SHARED constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

HR_SHARED std::uint32_t clamp_to_byte(int value) {
  return static_cast<std::uint32_t>(clamped(value, 0, 255));
}

/// Byte `index` of a word, counted from the least significant.
HR_SHARED int byte_of(std::uint32_t word, int index) {
#ifdef __CUDA_ARCH__
  return static_cast<int>(__byte_perm(word, 0, 0x4440 + index));
#else
  return static_cast<int>((word >> (8 * index)) & 255);
#endif
}

HR_SHARED std::uint32_t pack_bytes(std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t d = 0) {
  return a | b << 8 | c << 16 | d << 24;
}

/// Clamps four values to bytes, and packs them with `a` lowest.
HR_SHARED std::uint32_t pack_clamped(int a, int b, int c, int d) {
#ifdef __CUDA_ARCH__
  std::uint32_t upper = 0;
  std::uint32_t all = 0;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(upper) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(b), "r"(a), "r"(upper));
  return all;
#else
  return pack_bytes(clamp_to_byte(a), clamp_to_byte(b), clamp_to_byte(c), clamp_to_byte(d));
#endif
}

template <class To, class From>
HR_SHARED To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// Memory of the device that runs the code. An integer, since a view's origin may lie outside its buffer.
using Address = std::uintptr_t;

template <class T>
HR_SHARED T* pointer_to(Address address) {
  auto* pointer = reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(reinterpret_cast<const void*>(address)));
#endif
  return pointer;
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

}  // namespace headrace
