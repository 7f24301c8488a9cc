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
#else
#define HR_UNROLL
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
HR_SHARED int byte_of(std::uint32_t word, int index) { return static_cast<int>((word >> (8 * index)) & 255); }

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
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

}  // namespace headrace
