# Defines Deflate::Deflate, since Debian 12 ships no CMake package for libdeflate.
find_path(DEFLATE_INCLUDE_DIR libdeflate.h)
find_library(DEFLATE_LIBRARY deflate)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Deflate REQUIRED_VARS DEFLATE_LIBRARY DEFLATE_INCLUDE_DIR)

if(Deflate_FOUND AND NOT TARGET Deflate::Deflate)
  add_library(Deflate::Deflate INTERFACE IMPORTED)
  target_include_directories(Deflate::Deflate INTERFACE ${DEFLATE_INCLUDE_DIR})
  target_link_libraries(Deflate::Deflate INTERFACE ${DEFLATE_LIBRARY})
endif()
