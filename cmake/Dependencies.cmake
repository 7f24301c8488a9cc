# Finds the compiler and the libraries, and names all that are missing in one message.

set(headrace_missing "")

# `find_package(ARGN)`, noting the Debian package that would supply it.
macro(headrace_find debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND headrace_missing ${debian_package})
  endif()
endmacro()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  find_package(Threads REQUIRED)
else()
  unset(CMAKE_CXX_COMPILER CACHE)
  list(APPEND headrace_missing g++)
endif()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
headrace_find(libjpeg-dev JPEG)
headrace_find(libdeflate-dev Deflate)
headrace_find(zlib1g-dev ZLIB)
headrace_find(libwebp-dev WebP)
headrace_find(libfmt-dev fmt)
headrace_find(libhwy-dev hwy)
if(HEADRACE_DEVELOP)
  headrace_find(libpng-dev PNG)
endif()
if(HEADRACE_PYTHON)
  headrace_find(python3-dev Python 3.10 COMPONENTS Interpreter Development.Module)
  find_path(XXHASH_INCLUDE_DIR xxhash.h)
  if(NOT XXHASH_INCLUDE_DIR)
    list(APPEND headrace_missing libxxhash-dev)
  endif()
endif()

if(headrace_missing)
  list(JOIN headrace_missing " " packages)
  message(FATAL_ERROR "Headrace needs system packages that were not found. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install ${packages}\n"
    "docs/install.md has their names on other systems.")
endif()

if(HEADRACE_PYTHON)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(nanobind CONFIG REQUIRED)
endif()
