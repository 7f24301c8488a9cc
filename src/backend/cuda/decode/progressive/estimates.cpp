#include "backend/cuda/decode/progressive/estimates.hpp"

#include <algorithm>

#include "backend/cuda/decode/progressive/items.hpp"
#include "codecs/jpeg/format.hpp"
#include "codecs/jpeg/layout.hpp"

namespace headrace::cuda {

Cost progressive_cost(const Stage& load) {
  const EncodedFile& file = *source_of(load).encoded();
  const jpeg::Header& header = jpeg::header_of(file);
  const auto bytes = static_cast<double>(file.bytes.size() - header.scan);
  const double blocks = static_cast<double>(area(whole(file.size))) / jpeg::kBlockSize;
  // No walk takes longer than it would on the host.
  return {.host = 0.03 * bytes + 0.2 * blocks,
          .gpu_latency = 70 + 0.009 * bytes + 0.04 * blocks,
          .gpu_share = 0.5 + 0.00005 * bytes + 0.0005 * blocks};
}

WalkCost walk_cost(const jpeg::progressive::Upload& upload, int chain) {
  const auto headers = upload.headers_of(chain);
  const auto scans = upload.scans_of(chain);
  WalkCost cost;
  double longest = 0;
  for (std::size_t i = 0; i < scans.size(); ++i) {
    const jpeg::progressive::Scan& scan = scans[i];
    if (scan.band.is_dc() && scan.band.refines) continue;
    const double mcus = scan.stop_mcu;
    const double blocks = mcus * scan.mcu_length;
    const double segments = mcus / scan.mcus_in_segment;
    const double bytes = mcus * static_cast<double>(headers[i].data.size()) / area(whole(headers[i].mcus));
    if (scan.band.is_dc()) {
      cost.host += 0.009 * blocks;
      cost.gpu += 0.11 * blocks + 0.5 * segments;
      continue;
    }
    cost.host += (scan.band.refines ? 0.0125 : 0.0065) * bytes + 0.015 * blocks + 0.05 * segments;
    const double time = (scan.band.refines ? 0.042 : 0.033) * bytes + 0.2 * blocks + 1.2 * segments;
    // The scans of one turn of the warps are walked at once.
    if (i % kWalkWarps == 0) longest = 0;
    cost.gpu += std::max(time - longest, 0.0);
    longest = std::max(longest, time);
  }
  return cost;
}

// The GPU starts when the host is done, and all its walks run side by side.
std::size_t chains_for_host(std::span<const WalkCost> costs, std::size_t other_loads) {
  // Walks hide behind the other loads: on the host behind their copying, and on the GPU behind their kernels.
  // But those kernels compete with a walk for its multiprocessor.
  const auto others = static_cast<double>(other_loads);
  const double host_cover = 2 * others;
  const double gpu_cover = 8 * others;
  const double slowdown = std::min(1 + others / 350, 1.7);
  // The other threads are needed for the next batches.
  constexpr double kShare = 0.25;
  const double threads = std::max(kShare * static_cast<double>(get(Setting::Threads)), 1.0);
  std::size_t best_count = 0;
  double best_time = 0;
  double longest = 0;
  double total = 0;
  for (std::size_t count = 0;; ++count) {
    const double on_gpu = count < costs.size() ? slowdown * costs[count].gpu : 0;
    const double time = std::max({longest, total / threads, host_cover}) + std::max(on_gpu, gpu_cover);
    if (count == 0 || time < best_time) {
      best_count = count;
      best_time = time;
    }
    if (count == costs.size()) return best_count;
    longest = std::max(longest, costs[count].host);
    total += costs[count].host;
  }
}

std::size_t progressive_scratch_bytes(const Stage& load) {
  namespace progressive = jpeg::progressive;
  constexpr std::size_t kScansOfComponent = 5;
  constexpr std::size_t kScanBytes = sizeof(jpeg::HuffmanTable) + 1024;
  const EncodedFile& file = *source_of(load).encoded();
  const jpeg::Header& header = jpeg::header_of(file);
  std::size_t bytes = file.bytes.size() - header.scan;
  for (int c = 0; c < header.component_count; ++c) {
    const Rect blocks = jpeg::blocks_of(jpeg::samples_under(header, c, load.region));
    const std::size_t row = header.mcus().width * header.components[c].across;
    bytes += area(grown(blocks, 2, 0)) * jpeg::kBlockSize + row * bottom(blocks) * sizeof(progressive::Mask) +
             kScansOfComponent * (row * blocks.height * sizeof(progressive::Note) + kScanBytes);
  }
  return bytes;
}

}  // namespace headrace::cuda
