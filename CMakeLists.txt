cmake_minimum_required(VERSION 3.25)
project(theo VERSION 0.1.0 DESCRIPTION "A low-latency option-pricing server" LANGUAGES C CXX)

option(THEO_CUDA "Build the GPU backend where nvcc is found" ON)
option(THEO_TESTS "Build the tests and benchmarks" OFF)
option(THEO_WERROR "Treat compiler warnings as errors" OFF)
set(THEO_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/deploy/cmake")
include(Compiler)
include(Dependencies)

add_subdirectory(proto)
add_subdirectory(client)
if(THEO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
