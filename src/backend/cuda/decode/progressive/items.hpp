// What the host tells the progressive JPEG kernels about one load. They run in this order:
//
//   build_scan_tables  look-up tables from the AC scans' Huffman specs
//   walk_scans         notes where each block starts in each scan (see codecs/jpeg/progressive/job.hpp)
//   gather_blocks      a thread for each wanted block: its codes in all scans, and its inverse DCT, on the
//   chip colour             the baseline decoder's
#pragma once

#include "backend/cuda/decode/jpeg/scan.hpp"
#include "codecs/jpeg/progressive/job.hpp"

namespace headrace::cuda {

/// Warps in a thread block of walk_scans, and so the scans of a component that are walked at once. libjpeg's
/// script has no more.
constexpr int kWalkWarps = 4;
constexpr int kWalkThreads = 32 * kWalkWarps;

/// A chain that the host has not walked.
struct WalkItem {
  jpeg::progressive::Job job;
  int chain;
};

struct ProgressiveItem {
  jpeg::progressive::Job job;
  int component_count;
  int ac_scan_count;
  /// Where each component's thread blocks of gather_blocks end.
  int stop_tiles[kMaxComponents];
};

}  // namespace headrace::cuda
