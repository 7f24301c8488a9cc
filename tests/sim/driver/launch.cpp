// Modules, functions and launches. No GPU code is ever read: a fat binary stands for the project's kernels as
// compiled for the emulator, and PTX text for kernels that do nothing.
#include <cstring>
#include <string_view>

#include "driver/newer_calls.hpp"
#include "driver/state.hpp"

using namespace sim;

namespace {

using Extent = std::array<unsigned, 3>;

int ptx_version() { return static_cast<int>(setting("HEADRACE_SIM_PTX_VERSION", 90)); }

// Each `.entry name(...)`. The first parameter is checked as a pointer if it has 64 bits.
std::vector<emulator::Kernel> ptx_kernels(std::string_view text) {
  constexpr std::string_view kEntry = ".entry ";
  std::vector<emulator::Kernel> kernels;
  for (size_t at = text.find(kEntry); at != std::string_view::npos; at = text.find(kEntry)) {
    text.remove_prefix(at + kEntry.size());
    const std::string name(text.substr(0, text.find('(')));
    const bool takes_pointer = text.substr(name.size()).starts_with("(.param .u64 ");
    kernels.push_back({name, takes_pointer ? sizeof(CUdeviceptr) : 0, nullptr});
  }
  return kernels;
}

std::vector<emulator::Kernel> kernels_in(const char* image) {
  require(image != nullptr, CUDA_ERROR_INVALID_VALUE, "the image is null");
  if (std::strncmp(image, "\x50\xed\x55\xba", 4) == 0) {
    require(driver_version() / 1000 >= CUDA_VERSION / 1000, CUDA_ERROR_NO_BINARY_FOR_GPU,
            "the driver is older than the compiler");
    require(setting("HEADRACE_SIM_NO_JIT", 0) == 0, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            "there is no machine code, and the PTX is too new");
    return emulator::kernels();
  }
  require(std::strstr(image, ".version") != nullptr, CUDA_ERROR_INVALID_IMAGE,
          "neither a fat binary nor PTX");
  return ptx_kernels(image);
}

void check_shape(const Extent& grid, const Extent& block) {
  const auto within = [](const Extent& extent, const Extent& limit) {
    return extent[0] - 1 < limit[0] && extent[1] - 1 < limit[1] && extent[2] - 1 < limit[2];
  };
  require(within(grid, {INT32_MAX, UINT16_MAX, UINT16_MAX}), CUDA_ERROR_INVALID_VALUE,
          "the grid is empty or too large");
  require(within(block, {kMaxBlockThreads, kMaxBlockThreads, 64}) &&
              block[0] * block[1] * block[2] <= kMaxBlockThreads,
          CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
}

// A real GPU would fault later, and only if the kernel used the pointer.
void check_pointers(const void* parameter, size_t size, const Context& context) {
  for (size_t offset = 0; offset + sizeof(CUdeviceptr) <= size; offset += sizeof(CUdeviceptr)) {
    CUdeviceptr word = 0;
    std::memcpy(&word, static_cast<const char*>(parameter) + offset, sizeof word);
    if (const Allocation* memory = allocation_at(word))
      require_reachable(*memory, context, CUDA_ERROR_ILLEGAL_ADDRESS);
  }
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
  return call(__func__, [&] {
    Context& context = current_context();
    check_unsafe_call();
    CUmodule& module = output(handle);
    const auto kernels = kernels_in(static_cast<const char*>(image));
    module = add(state().modules, Module{&context, {}});
    for (const emulator::Kernel& kernel : kernels) {
      state().modules.at(module).functions[kernel.name] =
          add(state().functions, Function{&context, module, kernel});
    }
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call(__func__, [&] {
    require(name != nullptr, CUDA_ERROR_INVALID_VALUE, "the name is null");
    auto& functions = find(state().modules, module, "module").functions;
    output(function) = find(functions, std::string(name), "kernel", CUDA_ERROR_NOT_FOUND);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call(__func__, [&] {
    const Context& context = current_context();
    require_same("the module", *find(state().modules, module, "module").context, "the thread", context);
    std::erase_if(state().functions, [&](const auto& entry) { return entry.second.module == module; });
    state().modules.erase(module);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return call(__func__, [&] {
    find(state().functions, handle, "function");
    require(attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION, CUDA_ERROR_NOT_SUPPORTED,
            "the attribute is not simulated");
    output(value) = ptx_version();
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return call(__func__, [&] {
    Function& function = find(state().functions, handle, "function");
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return;
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE,
            "the attribute cannot be set");
    require(value >= 0 && value <= kMaxSharedBytes, CUDA_ERROR_INVALID_VALUE,
            "a block has 64 KiB of shared memory");
    function.dynamic_shared_limit = value;
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  emulator::Kernel to_execute;
  const CUresult code = call(__func__, [&] {
    const Context& context = current_context();
    const Function& function = find(state().functions, handle, "function");
    require_same("the function", *function.context, "the stream", *use_stream(stream).context);
    require_same("the function", *function.context, "the thread", context);
    check_shape({grid_x, grid_y, grid_z}, {block_x, block_y, block_z});
    require(shared_bytes <= static_cast<unsigned>(function.dynamic_shared_limit), CUDA_ERROR_INVALID_VALUE,
            "more shared memory than the function's limit");
    require(extra == nullptr, CUDA_ERROR_NOT_SUPPORTED, "packed parameters are not simulated");
    require(function.kernel.parameter_size <= 4096 || has_calls_of(12010), CUDA_ERROR_NOT_SUPPORTED,
            "the parameter is larger than 4 KiB");
    if (function.kernel.parameter_size > 0) {
      require(parameters != nullptr && parameters[0] != nullptr, CUDA_ERROR_INVALID_VALUE, "no parameter");
      check_pointers(parameters[0], function.kernel.parameter_size, context);
    }
    if (state().execute && function.kernel.run != nullptr) {
      require(grid_y * grid_z == 1 && block_y * block_z == 1, CUDA_ERROR_NOT_SUPPORTED,
              "the emulator runs only one-dimensional launches");
      to_execute = function.kernel;
    }
    state().last_launch_follows = find_stream(stream).follows;
    ++state().launches[context.gpu().index];
  });
  if (to_execute.run != nullptr) emulator::execute(to_execute, grid_x, block_x, shared_bytes, parameters[0]);
  return code;
}

// A kernel never starts early here. Code for a GPU before Hopper must not ask to, since it would not wait.
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** parameters, void** extra) {
  if (config->numAttrs > 0 && ptx_version() < 90) return CUDA_ERROR_NOT_SUPPORTED;
  return cuLaunchKernel(handle, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
                        parameters, extra);
}
