#include "driver/state.hpp"

#include <cstdio>

namespace sim {

State& state() {
  // Never destroyed: other libraries call the driver from their own static destructors.
  static auto* const only = new State;
  return *only;
}

const Gpu& Context::gpu() const { return find_gpu(device); }

std::string Context::describe() const {
  return "context " + std::to_string(id) + " on physical GPU " + std::to_string(gpu().index);
}

CUresult record(const char* function, const Rejection& rejection) {
  const char* name = "";
  cuGetErrorName(rejection.code, &name);
  ++state().rejected_calls;
  state().last_rejection = std::string(function) + ": " + name + ": " + rejection.reason;
  if (setting("HEADRACE_SIM_VERBOSE", 0) != 0) {
    std::fprintf(stderr, "simulated driver: %s\n", state().last_rejection.c_str());
  }
  return rejection.code;
}

void require_same(const char* thing, const Context& owner, const char* place, const Context& other) {
  if (&owner == &other) return;
  throw Rejection{CUDA_ERROR_INVALID_HANDLE, std::string(thing) + " belongs to " + owner.describe() +
                                                 " but " + place + " to " + other.describe()};
}

}  // namespace sim
