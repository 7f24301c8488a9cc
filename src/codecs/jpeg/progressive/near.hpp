// Look-ups on a chain where every instruction counts.
//
// On a GPU these tables are in shared memory. Given an array and an index, nvcc adds the two anew for every
// look-up, and converts each result twice, which makes a walk half as slow again.
#pragma once

#include "core/portable.hpp"

namespace headrace::jpeg::progressive {

#ifdef __CUDA_ARCH__

using NearAddress = int;

HR_SHARED NearAddress near_address(const void* place) {
  return static_cast<NearAddress>(__cvta_generic_to_shared(place));
}

template <class T>
HR_SHARED std::uint32_t read_near(NearAddress address) {
  std::uint32_t value = 0;
  if constexpr (sizeof(T) == 1) {
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(value) : "r"(address));
  } else {
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(value) : "r"(address));
  }
  return value;
}

#else

using NearAddress = std::intptr_t;

HR_SHARED NearAddress near_address(const void* place) { return reinterpret_cast<NearAddress>(place); }

template <class T>
HR_SHARED std::uint32_t read_near(NearAddress address) {
  return *pointer_to<const T>(static_cast<Address>(address));
}

#endif

}  // namespace headrace::jpeg::progressive
