find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
add_executable(headrace_tests ${tests})
target_link_libraries(headrace_tests PRIVATE headrace headrace_private JPEG::JPEG GTest::gtest_main)
add_test(NAME cpu COMMAND headrace_tests)
