theo_library(theo_dispatch SOURCES dispatcher.cc lane.cc router.cc
             PUBLIC theo_cpu PRIVATE absl::strings absl::str_format)
