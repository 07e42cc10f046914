# What find_package(theo) reads. It defines theo::client.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
find_dependency(Protobuf MODULE)
find_dependency(gRPC CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/theoTargets.cmake")
