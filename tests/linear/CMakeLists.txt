theo_library(theo_linear_systems SOURCES systems.cc PUBLIC theo_linear PRIVATE theo_test_paths TBB::tbb)

theo_test(linear_tests SOURCES device_test.cc emulated_device.cc solve_test.cc
          PRIVATE theo_linear_systems theo_cuda_linear hwy::hwy TBB::tbb)

add_subdirectory(bench)
