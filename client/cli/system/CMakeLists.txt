theo_library(theo_cli_system
  SOURCES file.cc interrupt.cc
  PUBLIC absl::status absl::statusor absl::strings Threads::Threads)
