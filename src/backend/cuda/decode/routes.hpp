// Sharing files between host threads and the GPU, so that their batch ends soonest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "backend/cuda/cuda.hpp"

namespace headrace::cuda {

/// What set_routing() was last given.
Routing routing();

/// Estimates for one load, in microseconds.
struct Cost {
  /// On one host thread.
  double host;
  /// The GPU's longest chain of dependent steps, which loads go through side by side.
  double gpu_latency;
  /// What it adds to a batch that keeps the whole GPU busy, staging included.
  double gpu_share;
};

/// The indices of the loads that should go to the GPU. The host keeps those that would hold the GPU up
/// longest.
inline std::vector<std::size_t> sooner_on_gpu(std::span<const Cost> costs, double threads) {
  std::vector<std::size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return costs[i].gpu_latency; });
  double on_gpu = 0;
  for (const Cost& cost : costs) on_gpu += cost.gpu_share;

  std::size_t best_count = 0;
  double best_time = 0;
  double on_host = 0;
  double longest_on_host = 0;
  for (std::size_t count = costs.size(); count > 0; --count) {
    const Cost& last = costs[order[count - 1]];
    // Beside the GPU, the host gets a share of the threads, since other batches need them for staging.
    constexpr double kShare = 0.25;
    const double time = std::max({last.gpu_latency + on_gpu, longest_on_host, on_host / (threads * kShare)});
    if (best_count == 0 || time < best_time) {
      best_count = count;
      best_time = time;
    }
    on_gpu -= last.gpu_share;
    on_host += last.host;
    longest_on_host = std::max(longest_on_host, last.host);
  }
  order.resize(best_time < std::max(longest_on_host, on_host / threads) ? best_count : 0);
  return order;
}

}  // namespace headrace::cuda
