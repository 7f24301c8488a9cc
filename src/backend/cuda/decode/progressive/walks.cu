// The walks. A thread block takes one chain of scans.
#include "backend/cuda/decode/progressive/items.hpp"
#include "backend/cuda/pixels/block.cuh"
#include "codecs/jpeg/progressive/walk_ac.hpp"
#include "codecs/jpeg/progressive/walk_dc.hpp"

namespace headrace::cuda {

namespace progressive = jpeg::progressive;

struct WarpTeam {
  static_assert(kWarp == progressive::kTeam);

  template <class Function>
  HR_DEVICE void each(Function function) const {
    function(thread() % kWarp);
    __syncwarp();
  }

  template <class Function>
  HR_DEVICE bool one(Function function) const {
    const bool result = thread() % kWarp == 0 && function();
    __syncwarp();
    return __any_sync(kAllLanes, result) != 0;
  }
};

union WalkMemory {
  progressive::AcWalk walks[kWalkWarps];
  jpeg::HuffmanTable dc_tables[kMaxComponents];
};

/// Each scan needs the masks that the one before leaves, so the warps follow each other a chunk apart.
HR_DEVICE void walk_ac_scans(const progressive::Job job, const progressive::Plane& plane,
                             WalkMemory& memory) {
  // A component's last scan is usually its longest. Turning the roles spreads those over the schedulers.
  constexpr unsigned kScramble = 0x9E3779B1;
  const auto role = static_cast<int>((threadIdx.x / kWarp + (blockIdx.x * kScramble >> 16)) % kWalkWarps);
  progressive::AcWalk& walk = memory.walks[role];
  progressive::Mask* masks = job.masks(plane);
  const int stop_scan = plane.stop_scan;
  const auto chunks =
      static_cast<int>(divide_up(job.scan(plane.first_scan).stop_mcu, progressive::kChunkBlocks));
  for (int first = plane.first_scan; first < stop_scan; first += kWalkWarps) {
    const int own = first + role;
    if (own >= stop_scan) return;
    walk.start(WarpTeam{}, job, job.scan(own), own > plane.first_scan, own + 1 < stop_scan);
    for (int step = 0; step < chunks + lesser(stop_scan - first, kWalkWarps) - 1; ++step) {
      if (const int chunk = step - role; chunk >= 0 && chunk < chunks)
        walk.walk_chunk(WarpTeam{}, job, masks, chunk * progressive::kChunkBlocks);
      __syncthreads();
    }
  }
}

HR_DEVICE void walk_dc_scans(const progressive::Job job, WalkMemory& memory) {
  for (int index = 0; index < job.frame().dc_scan_count; ++index) {
    const progressive::Scan& scan = job.scan(index);
    if (scan.band.refines) continue;
    if (const int c = thread() / kWarp; c < kMaxComponents && scan.parts[c].across > 0)
      memory.dc_tables[c].fill(job.specs(scan)[c], true, thread() % kWarp, kWarp);
    __syncthreads();
    if (thread() == 0) progressive::walk_dc(job, scan, memory.dc_tables);
    __syncthreads();
  }
}

HR_KERNEL(kThreads) hr_build_scan_tables(const Launch<ProgressiveItem> launch) {
  const auto [item, index] = assignment(launch);
  const progressive::Scan& scan = item.job.scan(item.job.frame().dc_scan_count + index);
  item.job.table(scan).fill(*item.job.specs(scan), scan.band, thread(), kThreads);
}

HR_KERNEL(kWalkThreads) hr_walk_scans(const Launch<WalkItem> launch) {
  __shared__ WalkMemory memory;
  const WalkItem item = own_item(launch);
  if (item.chain == progressive::kDcChain) return walk_dc_scans(item.job, memory);
  walk_ac_scans(item.job, item.job.frame().planes[item.chain], memory);
}

}  // namespace headrace::cuda
