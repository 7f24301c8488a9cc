# The simulated driver and NVML. A process uses them when ${CMAKE_BINARY_DIR}/sim is on LD_LIBRARY_PATH.
cmake_minimum_required(VERSION 3.25)
project(headrace_sim LANGUAGES CXX)

find_package(CUDAToolkit REQUIRED)
find_package(Threads REQUIRED)

get_filename_component(root ../.. ABSOLUTE)

function(add_simulated_library target name)
  add_library(${target} SHARED machine.cpp ${ARGN})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim
    CXX_VISIBILITY_PRESET default
    UNITY_BUILD_BATCH_SIZE 0
    INTERPROCEDURAL_OPTIMIZATION OFF
    LINK_DEPENDS ${exports})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
endfunction()

add_simulated_library(headrace_sim_nvml nvidia-ml nvml.cpp)
add_simulated_library(headrace_sim_driver cuda
  driver/capture.cpp
  driver/contexts.cpp
  driver/counters.cpp
  driver/devices.cpp
  driver/errors.cpp
  driver/launch.cpp
  driver/memory.cpp
  driver/state.cpp
  driver/streams.cpp
  driver/virtual_memory.cpp
  emulator/fiber.cpp
  emulator/kernel_table.cpp
  emulator/scheduler.cpp)
target_include_directories(headrace_sim_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(headrace_sim_driver PRIVATE ${root}/src ${root}/include)

# Neither ThreadSanitizer nor a hardware shadow stack can follow the fibers' switches.
set_source_files_properties(emulator/fiber.cpp emulator/kernel_table.cpp emulator/scheduler.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=off;-fno-strict-aliasing;-fno-sanitize=thread;-fcf-protection=none;-Wno-unknown-pragmas")

add_library(headrace_sim_profiler MODULE profiler.cpp)
set_target_properties(headrace_sim_profiler PROPERTIES
  OUTPUT_NAME profiler
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim)
target_include_directories(headrace_sim_profiler SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

add_library(headrace_sim_runtime MODULE runtime.cpp)
set_target_properties(headrace_sim_runtime PROPERTIES
  OUTPUT_NAME runtime
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim)
target_include_directories(headrace_sim_runtime SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(headrace_sim_runtime PRIVATE headrace_sim_driver)

add_simulated_library(headrace_sim_nvcuvid nvcuvid nvcuvid.cpp ${root}/src/codecs/video/ffmpeg.cpp)
target_include_directories(headrace_sim_nvcuvid SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(headrace_sim_nvcuvid PRIVATE headrace_private headrace_sim_driver ${CMAKE_DL_LIBS})

add_custom_target(headrace_sim DEPENDS
  headrace_sim_driver headrace_sim_nvcuvid headrace_sim_nvml headrace_sim_profiler headrace_sim_runtime)
