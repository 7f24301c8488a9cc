// Steps that all threads of a block take together.
#pragma once

#include "backend/cuda/pixels/items.hpp"

/// Takes the threads of a block, and optionally the blocks that must fit on a multiprocessor.
#define HR_KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define HR_DEVICE __device__ __forceinline__

namespace headrace::cuda {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

HR_DEVICE int thread() { return static_cast<int>(threadIdx.x); }

HR_DEVICE unsigned char* dynamic_shared() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) unsigned char memory[];
  return memory;
#else
  return emulated_dynamic_shared();
#endif
}

/// A launch's items. A kernel may have started before the one ahead of it has ended (see
/// Grid::starts_early), so every thread must call this before it reads or writes anything that kernels write.
template <class Item>
HR_DEVICE Item* items_of(const Launch<Item>& launch) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
  return pointer_to<Item>(launch.items);
}

template <class Item>
struct Assignment {
  const Item& item;
  /// Which of the item's thread blocks this is.
  int block;

  HR_DEVICE std::uint32_t thread_in_item() const {
    return static_cast<std::uint32_t>(block) * blockDim.x + threadIdx.x;
  }
};

/// Finds the block's item. Each thread tests one candidate, so two rounds search 65,536 items.
template <int Threads = kThreads, class Item>
HR_DEVICE Assignment<Item> assignment(const Launch<Item>& launch) {
  const int* first_blocks = pointer_to<const int>(launch.first_blocks);
  const auto block = static_cast<int>(blockIdx.x);
  int first = 0;
  for (auto count = static_cast<int>(launch.count); count > 1;) {
    const int stride = divide_up(count, Threads);
    const int candidate = thread() * stride;
    const int passed =
        (__syncthreads_count(candidate < count && first_blocks[first + candidate] <= block) - 1) * stride;
    first += passed;
    count = lesser(stride, count - passed);
  }
  const int block_in_item = block - first_blocks[first];
  return {items_of(launch)[first], block_in_item};
}

/// The item of a launch with one block for each.
template <class Item>
HR_DEVICE const Item& own_item(const Launch<Item>& launch) {
  return items_of(launch)[blockIdx.x];
}

/// Copies `bytes`, a multiple of 16. A barrier must follow.
HR_DEVICE void copy_together(void* to, const void* from, unsigned bytes) {
  for (unsigned i = threadIdx.x; i < bytes / sizeof(uint4); i += blockDim.x)
    static_cast<uint4*>(to)[i] = static_cast<const uint4*>(from)[i];
}

template <class T>
struct BlockSum {
  T before;
  T total;
};

/// The sum of `value` over the earlier threads, and over all. `T` is the size of an integer.
template <int Threads = kThreads, class T>
HR_DEVICE BlockSum<T> block_sum(T value) {
  using Bits = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const auto from_below = [](T held, int distance) {
    return same_bits<T>(__shfl_up_sync(kAllLanes, same_bits<Bits>(held), distance));
  };
  __shared__ Bits warp_totals[Threads / kWarp];
  const int lane = thread() % kWarp;
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const T other = from_below(value, distance);
    if (lane >= distance) value = value + other;
  }
  const T earlier_lanes = from_below(value, 1);
  if (lane == kWarp - 1) warp_totals[thread() / kWarp] = same_bits<Bits>(value);
  __syncthreads();
  BlockSum<T> sum{lane == 0 ? T{} : earlier_lanes, T{}};
  for (int warp = 0; warp < Threads / kWarp; ++warp) {
    const T part = same_bits<T>(warp_totals[warp]);
    if (warp < thread() / kWarp) sum.before = sum.before + part;
    sum.total = sum.total + part;
  }
  __syncthreads();
  return sum;
}

/// Replaces each of `count` values with the sum of those before it.
template <class T>
HR_DEVICE void sum_in_place(T* values, int count) {
  T carried{};
  for (int first = 0; first < count; first += kThreads) {
    const int i = first + thread();
    const BlockSum<T> sum = block_sum(i < count ? values[i] : T{});
    if (i < count) values[i] = carried + sum.before;
    carried = carried + sum.total;
  }
}

}  // namespace headrace::cuda
