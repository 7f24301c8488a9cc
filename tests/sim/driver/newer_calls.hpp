// Calls that an old driver does not have.
#pragma once

#include "machine.hpp"

namespace sim {

inline bool has_calls_of(int version) {
  return setting("HEADRACE_SIM_CALLS_VERSION", driver_version()) >= version;
}

}  // namespace sim

/// Exports `function` as `name`, for which dlsym gives null if the driver is older than CUDA `version`.
#define SIM_EXPORT_SINCE(version, name, function)                                                           \
  extern "C" decltype(&(name)) resolve_##name() { return sim::has_calls_of(version) ? function : nullptr; } \
  extern "C" [[gnu::ifunc("resolve_" #name)]] decltype(name) name
