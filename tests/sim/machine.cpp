#include "machine.hpp"

#include <cstdlib>
#include <random>

namespace sim {
namespace {

std::array<unsigned char, 16> make_uuid(int seed) {
  std::mt19937 random(static_cast<unsigned>(seed));
  std::array<unsigned char, 16> uuid{};
  for (auto& byte : uuid) byte = static_cast<unsigned char>(random());
  return uuid;
}

Gpu make_gpu(int index) {
  const bool fast = index % 2 == 1 && setting("HEADRACE_SIM_SAME_MODEL", 0) == 0;
  Gpu gpu;
  gpu.index = index;
  gpu.speed = fast ? 2 : 1;
  gpu.name = fast ? "Simulated Quadro RTX 6000" : "Simulated Tesla T4";
  gpu.uuid = make_uuid(index);
  gpu.memory = static_cast<size_t>(setting("HEADRACE_SIM_MEMORY_MIB", 16384)) << 20;
  if (index != setting("HEADRACE_SIM_MIG", -1)) return gpu;

  Gpu half = gpu;
  half.name += " MIG 1g";
  half.memory /= 2;
  half.is_instance = true;
  for (const int seed : {1000, 1001}) {
    half.uuid = make_uuid(seed);
    gpu.instances.push_back(half);
  }
  return gpu;
}

}  // namespace

std::string Gpu::uuid_text() const {
  constexpr const char* kDigits = "0123456789abcdef";
  std::string text = is_instance ? "MIG-" : "GPU-";
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {kDigits[uuid[i] >> 4], kDigits[uuid[i] & 15]};
  }
  return text;
}

long setting(const char* name, long fallback) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? std::strtol(text, nullptr, 10) : fallback;
}

const std::vector<Gpu>& gpus() {
  // Never destroyed: other libraries call the driver from their own static destructors.
  static const auto* const all = [] {
    auto* made = new std::vector<Gpu>;
    for (int index = 0; index < setting("HEADRACE_SIM_GPUS", 8); ++index) made->push_back(make_gpu(index));
    return made;
  }();
  return *all;
}

int driver_version() { return static_cast<int>(setting("HEADRACE_SIM_DRIVER_VERSION", 13000)); }

bool are_peers(const Gpu& a, const Gpu& b) {
  return a.index != b.index && a.index / 4 == b.index / 4 && !a.is_instance && !b.is_instance;
}

const Gpu* find_by_uuid(const std::string& prefix) {
  std::vector<const Gpu*> matches;
  for (const Gpu& gpu : gpus()) {
    if (gpu.uuid_text().starts_with(prefix)) matches.push_back(&gpu);
    for (const Gpu& instance : gpu.instances) {
      if (instance.uuid_text().starts_with(prefix)) matches.push_back(&instance);
    }
  }
  return matches.size() == 1 ? matches[0] : nullptr;
}

}  // namespace sim
