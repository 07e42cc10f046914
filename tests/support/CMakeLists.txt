theo_library(theo_test_paths SOURCES paths.cc process.cc PRIVATE absl::strings)
target_compile_definitions(theo_test_paths PRIVATE THEO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

theo_library(theo_test_daemon SOURCES daemon.cc PUBLIC theo_test_paths PRIVATE PkgConfig::Httplib)
add_dependencies(theo_test_daemon theod)

theo_library(theo_test_cases SOURCES cases.cc PUBLIC theo_test_paths PRIVATE absl::strings absl::str_format)

theo_library(theo_test_engine SOURCES chain.cc emulated_device.cc pricer.cc
             PUBLIC theo_test_cases theo::engine)
theo_library(theo_test_search SOURCES precise_search.cc search.cc
             PUBLIC theo_test_engine theo_reference)
target_compile_options(theo_test_engine PRIVATE -fno-math-errno -fno-trapping-math)
