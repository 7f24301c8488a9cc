# What `cmake --install` gives: the library, its headers, and the files that find_package(headrace) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(HEADRACE_SHARED_FMT)
  target_link_libraries(headrace INTERFACE $<INSTALL_INTERFACE:fmt::fmt>)
endif()
install(TARGETS headrace EXPORT headraceTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/headrace TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/headrace)
configure_file(cmake/headraceConfig.cmake.in headraceConfig.cmake @ONLY)
write_basic_package_version_file(headraceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT headraceTargets NAMESPACE headrace:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/headraceConfig.cmake ${PROJECT_BINARY_DIR}/headraceConfigVersion.cmake
  cmake/FindDeflate.cmake cmake/FindWebP.cmake DESTINATION ${package_folder})
