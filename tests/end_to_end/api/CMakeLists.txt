theo_test(api_tests SOURCES requests_test.cc subscription_test.cc
          PRIVATE theo_client theo_test_daemon theo_reference)
