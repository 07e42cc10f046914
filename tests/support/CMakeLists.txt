theo_library(theo_test_paths SOURCES paths.cc process.cc PRIVATE absl::strings)
target_compile_definitions(theo_test_paths PRIVATE THEO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

theo_library(theo_test_daemon SOURCES daemon.cc PUBLIC theo_test_paths PRIVATE PkgConfig::Httplib)
add_dependencies(theo_test_daemon theod)
