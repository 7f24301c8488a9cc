// Runs the project's kernels on the CPU, one block at a time, with a fiber for each thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sim::emulator {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned char kJunk = 0xcd;

struct Kernel {
  std::string name;
  size_t parameter_size = 0;
  void (*run)(const void* parameter) = nullptr;  // The work of one thread.
};

/// The kernels in HEADRACE_KERNELS.
std::vector<Kernel> kernels();

/// Runs a whole launch. Launches from several threads take turns.
void execute(const Kernel& kernel, unsigned blocks, unsigned threads, size_t shared_bytes,
             const void* parameter);

// The rest is for the running kernel, through cuda_on_host.hpp.

struct Index {
  unsigned x, y, z;
};

struct Position {
  Index thread{0, 0, 0};
  Index block{0, 0, 0};
  Index block_size{1, 1, 1};
  Index grid_size{1, 1, 1};
  unsigned char* dynamic_shared = nullptr;
};

inline Position position;

/// What the lanes of a warp brought to a meeting. Lanes that have returned bring junk.
struct Exchange {
  std::array<std::uint64_t, kWarpSize> values;
  unsigned ballot;  // The lanes that came with a value other than 0.
};

enum class WarpOperation : std::uint8_t { kSync, kVote, kShuffle, kShuffleUp, kShuffleDown, kShuffleXor };

/// Waits for the warp's other lanes, which must come with the same operation.
const Exchange& meet_warp(WarpOperation operation, unsigned mask, std::uint64_t value);

/// Waits for the block's other threads, and returns how many came with `vote` set.
int meet_block(bool vote);

}  // namespace sim::emulator
