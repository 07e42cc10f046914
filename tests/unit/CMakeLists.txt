theo_test(unit_tests SOURCES lane_test.cc numerics_test.cc PRIVATE theo_dispatch theo_test_engine)
