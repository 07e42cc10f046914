theo_library(theo_host SOURCES affinity.cc memory.cc pages.cc
             PUBLIC absl::statusor PRIVATE absl::strings)
