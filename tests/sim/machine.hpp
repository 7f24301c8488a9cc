// The simulated hardware, which the driver and NVML both describe.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace sim {

/// A whole GPU, or one MIG instance of it.
struct Gpu {
  int index = 0;  // Of the whole GPU, in PCI order.
  int speed = 0;
  std::string name;
  std::array<unsigned char, 16> uuid{};
  size_t memory = 0;
  bool is_instance = false;
  std::vector<Gpu> instances;

  std::string uuid_text() const;
  unsigned pci_bus() const { return 0x10 + 0x0b * static_cast<unsigned>(index); }
};

inline constexpr int kComputeMajor = 7;
inline constexpr int kComputeMinor = 5;

/// The value of an environment variable that holds an integer.
long setting(const char* name, long fallback);

/// All GPUs, in PCI order.
const std::vector<Gpu>& gpus();

/// The newest CUDA version that the driver supports, as 1000 * major + 10 * minor.
int driver_version();

/// GPUs 0-3 reach each other directly, and so do 4-7; MIG instances reach nothing.
bool are_peers(const Gpu& a, const Gpu& b);

/// The GPU or instance whose UUID starts with `prefix`, or null unless there is exactly one.
const Gpu* find_by_uuid(const std::string& prefix);

}  // namespace sim
