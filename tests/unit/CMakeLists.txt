theo_test(unit_tests SOURCES cpu_pool_test.cc lane_test.cc numerics_test.cc
          PRIVATE theo_dispatch theo_test_engine)
