# Defines WebP::demux, since distributions ship no CMake package for libwebp.
find_path(WEBP_INCLUDE_DIR webp/demux.h)
find_library(WEBP_LIBRARY webp)
find_library(WEBP_DEMUX_LIBRARY webpdemux)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(WebP REQUIRED_VARS WEBP_LIBRARY WEBP_DEMUX_LIBRARY WEBP_INCLUDE_DIR)

if(WebP_FOUND AND NOT TARGET WebP::demux)
  add_library(WebP::demux INTERFACE IMPORTED)
  target_include_directories(WebP::demux INTERFACE ${WEBP_INCLUDE_DIR})
  target_link_libraries(WebP::demux INTERFACE ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})
endif()
