find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
add_executable(headrace_tests ${tests})
headrace_unite_folders(headrace_tests)
target_link_libraries(headrace_tests PRIVATE headrace headrace_private JPEG::JPEG hwy::hwy GTest::gtest_main)
# Optimising GoogleTest's macros takes far longer than running them.
target_compile_options(headrace_tests PRIVATE -O0)

add_test(NAME cpu COMMAND headrace_tests --gtest_brief=1)
set_tests_properties(cpu PROPERTIES TIMEOUT 600 ENVIRONMENT HEADRACE_TEST_DEVICE=cpu)

if(HEADRACE_NVCC)
  add_test(NAME simulated_gpu COMMAND headrace_tests --gtest_brief=1 --gtest_filter=Backend*)
  set_tests_properties(simulated_gpu PROPERTIES
    TIMEOUT 600
    ENVIRONMENT "HEADRACE_TEST_DEVICE=cuda:0;HEADRACE_SIM_EXECUTE=1;HEADRACE_SIM_VERBOSE=1"
    ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${CMAKE_BINARY_DIR}/sim;CUDA_VISIBLE_DEVICES=unset:")
endif()
