theo_test(backend_tests
  SOURCES accuracy_test.cc batch_test.cc clock_test.cc error_test.cc floor_test.cc implied_vol_test.cc
          model_test.cc paper_test.cc property_test.cc shape_test.cc slice_test.cc
  PRIVATE theo_test_search hwy::hwy)
