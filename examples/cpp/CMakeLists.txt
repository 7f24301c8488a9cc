cmake_minimum_required(VERSION 3.25)
project(augment LANGUAGES CXX)

find_package(headrace 0.2 REQUIRED)

add_executable(augment augment.cpp)
target_link_libraries(augment PRIVATE headrace::headrace)
