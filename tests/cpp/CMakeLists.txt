find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
add_executable(headrace_tests ${tests})
headrace_unite_folders(headrace_tests)
target_link_libraries(headrace_tests PRIVATE headrace headrace_private JPEG::JPEG PNG::PNG WebP::demux hwy::hwy GTest::gtest_main)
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

# The stress tests alone, for ThreadSanitizer: build `stress`, then run `ctest -C Stress -R stress`.
add_executable(stress EXCLUDE_FROM_ALL stress_test.cpp support.cpp)
headrace_unite_folders(stress)
target_link_libraries(stress PRIVATE headrace headrace_private JPEG::JPEG GTest::gtest_main)
add_test(NAME stress_cpu CONFIGURATIONS Stress COMMAND stress --gtest_brief=1)
set_tests_properties(stress_cpu PROPERTIES TIMEOUT 300 ENVIRONMENT HEADRACE_TEST_DEVICE=cpu)
if(HEADRACE_NVCC)
  add_dependencies(stress headrace_sim)
  add_test(NAME stress_simulated_gpu CONFIGURATIONS Stress COMMAND stress --gtest_brief=1)
  set_tests_properties(stress_simulated_gpu PROPERTIES
    TIMEOUT 300
    ENVIRONMENT "HEADRACE_TEST_DEVICE=cuda:0;HEADRACE_SIM_VERBOSE=1"
    ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${CMAKE_BINARY_DIR}/sim;CUDA_VISIBLE_DEVICES=unset:")
endif()
