cmake_minimum_required(VERSION 3.25)
file(STRINGS pyproject.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+(\\.[0-9]+)*" version "${version}")
project(headrace VERSION ${version} LANGUAGES NONE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)

set(HEADRACE_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc is found")
option(HEADRACE_PYTHON "Build the Python module" OFF)
option(HEADRACE_SHARED_FMT "Link the fmt library, which compiles faster than using only its headers" OFF)
option(HEADRACE_PRECOMPILE "Precompile other libraries' headers, which is faster but hides a missing include" OFF)
option(HEADRACE_DEVELOP "Build the tests, and put the Python module into the source tree" OFF)
set(architectures native)
if(HEADRACE_DEVELOP)
  set(architectures "75;native")
endif()
set(HEADRACE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING
  "GPUs to compile for, the first also as PTX; native means those of this machine, and as the first, PTX for all")
set(HEADRACE_KERNELS "" CACHE FILEPATH "The kernels.fatbin of another build of these sources, to save compiling it")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Pillow and torchvision load their own codecs into the same process, so we export nothing that could clash.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/Dependencies.cmake)
include(cmake/Kernels.cmake)
include(cmake/Unity.cmake)

# What all code that sees our private headers is compiled with.
add_library(headrace_private INTERFACE)
target_compile_features(headrace_private INTERFACE cxx_std_20)
target_include_directories(headrace_private INTERFACE include src)
# A fused multiply-add rounds once where Pillow rounds twice.
target_compile_options(headrace_private INTERFACE -ffp-contract=off -fno-strict-aliasing -Wall -Wextra)
# GCC 12 drops a cast to float and back when it joins two such statements into one vector.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(headrace_private INTERFACE -fno-tree-slp-vectorize)
endif()
target_link_libraries(headrace_private INTERFACE $<IF:$<BOOL:${HEADRACE_SHARED_FMT}>,fmt::fmt,fmt::fmt-header-only>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(bindings|backend/cuda)/")
add_library(headrace STATIC ${sources})
add_library(headrace::headrace ALIAS headrace)
target_compile_features(headrace PUBLIC cxx_std_20)
target_include_directories(headrace PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(headrace PRIVATE $<BUILD_INTERFACE:headrace_private> JPEG::JPEG Deflate::Deflate ZLIB::ZLIB
  WebP::demux hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})

if(HEADRACE_NVCC)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/backend/cuda/*.cpp)
  list(FILTER cuda_sources EXCLUDE REGEX "/absent.cpp$")
  target_sources(headrace PRIVATE ${cuda_sources})
  target_compile_definitions(headrace PRIVATE HEADRACE_WITH_CUDA)
  target_include_directories(headrace SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  headrace_embed_kernels(headrace src/backend/cuda/kernels.cu src/backend/cuda/kernels.cpp)
else()
  target_sources(headrace PRIVATE src/backend/cuda/absent.cpp)
endif()
# Otherwise GCC makes no vectors of a loop that chooses between floats. No value changes.
set_source_files_properties(src/backend/cpu/points.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
headrace_unite_folders(headrace)
if(HEADRACE_PRECOMPILE)
  target_precompile_headers(headrace PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory>
    <mutex> <optional> <span> <thread> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
endif()
include(cmake/Install.cmake)

if(HEADRACE_PYTHON)
  file(GLOB bindings CONFIGURE_DEPENDS src/bindings/*.cpp)
  nanobind_add_module(_core NB_DOMAIN headrace NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${bindings})
  headrace_unite_folders(_core)
  target_compile_definitions(_core PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")
  target_include_directories(_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_link_libraries(_core PRIVATE headrace headrace_private)
  # See src/bindings/ending.cpp for the second.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL LINKER:--wrap=__gxx_personality_v0)
  install(TARGETS _core LIBRARY DESTINATION headrace COMPONENT python EXCLUDE_FROM_ALL)
  if(HEADRACE_DEVELOP)
    # Renaming is atomic, so a running Python keeps the module that it has loaded.
    set(placed ${PROJECT_SOURCE_DIR}/python/headrace/$<TARGET_FILE_NAME:_core>)
    add_custom_command(TARGET _core POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:_core> ${placed}.new.so
      COMMAND ${CMAKE_COMMAND} -E rename ${placed}.new.so ${placed})
    # The module of a build without CUDA, from the objects of this one.
    add_library(without_cuda MODULE EXCLUDE_FROM_ALL src/backend/cuda/absent.cpp $<TARGET_OBJECTS:_core>
      "$<FILTER:$<TARGET_OBJECTS:headrace>,EXCLUDE,/unity_cuda_|/src/backend/cuda/>")
    get_target_property(libraries _core LINK_LIBRARIES)
    list(REMOVE_ITEM libraries headrace)
    target_link_libraries(without_cuda PRIVATE ${libraries})
  endif()
endif()

if(HEADRACE_DEVELOP)
  enable_testing()
  add_subdirectory(tests/cpp)
  if(HEADRACE_NVCC)
    add_subdirectory(tests/sim)
  endif()
endif()
