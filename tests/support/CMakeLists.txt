theo_library(theo_test_paths SOURCES paths.cc process.cc PRIVATE absl::strings)
target_compile_definitions(theo_test_paths PRIVATE THEO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
