# Sets HEADRACE_NVCC where the CUDA back end is to be built. nvcc only makes a fat binary of the kernels:
# all host code is plain C++ that loads the driver at run time, so nothing links against CUDA.

set(HEADRACE_NVCC "")
if(HEADRACE_CUDA)
  # 12.8 is the first toolkit that knows Blackwell.
  find_package(CUDAToolkit 12.8 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(HEADRACE_NVCC ${CUDAToolkit_NVCC_EXECUTABLE})
  elseif(HEADRACE_CUDA STREQUAL "AUTO")
    message(WARNING "No nvcc 12.8 or later was found, so Headrace is built for the CPU only.")
  else()
    message(FATAL_ERROR "HEADRACE_CUDA is ON, but no nvcc 12.8 or later was found. Put one on the PATH.")
  endif()
endif()

# HEADRACE_CUDA_ARCHITECTURES, with `native` replaced by those of this machine's GPUs that nvcc can build for.
function(headrace_architectures result)
  set(architectures ${HEADRACE_CUDA_ARCHITECTURES})
  if("native" IN_LIST architectures)
    list(REMOVE_ITEM architectures native)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE gpus ERROR_QUIET)
    execute_process(COMMAND ${HEADRACE_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
    string(REPLACE "." "" gpus "${gpus}")
    string(REGEX MATCHALL "[0-9]+" gpus "${gpus}")
    foreach(gpu IN LISTS gpus)
      if(gpu GREATER_EQUAL 75 AND known MATCHES "sm_${gpu}\n")
        list(APPEND architectures ${gpu})
      endif()
    endforeach()
    list(REMOVE_DUPLICATES architectures)
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

function(headrace_compile_kernels kernels fatbin)
  headrace_architectures(architectures)
  list(GET HEADRACE_CUDA_ARCHITECTURES 0 oldest)
  string(REPLACE native 75 oldest ${oldest})
  message(STATUS "Kernels: PTX for compute capability ${oldest} and later, machine code for [${architectures}]")
  set(targets -gencode arch=compute_${oldest},code=compute_${oldest})
  foreach(architecture IN LISTS architectures)
    list(APPEND targets -gencode arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${HEADRACE_NVCC} -fatbin -std=c++20 -O3 --fmad=false --threads 0 ${targets}
            -ccbin ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            $<$<BOOL:${HEADRACE_DEVELOP}>:-lineinfo>
            -MD -MF ${fatbin}.d -o ${fatbin} ${PROJECT_SOURCE_DIR}/${kernels}
    DEPENDS ${kernels}
    DEPFILE ${fatbin}.d
    COMMAND_EXPAND_LISTS
    COMMENT "Compiling the CUDA kernels")
endfunction()

# Compiles `kernels`, unless HEADRACE_KERNELS has them, and gives `embedder` the result's path as HEADRACE_FATBIN.
function(headrace_embed_kernels target kernels embedder)
  set(fatbin ${HEADRACE_KERNELS})
  if(NOT fatbin)
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
    headrace_compile_kernels(${kernels} ${fatbin})
  endif()
  target_sources(${target} PRIVATE ${fatbin})
  set_source_files_properties(${embedder} PROPERTIES
    OBJECT_DEPENDS ${fatbin} COMPILE_DEFINITIONS HEADRACE_FATBIN="${fatbin}")
endfunction()
