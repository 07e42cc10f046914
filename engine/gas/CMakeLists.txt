theo_library(theo_gas SOURCES run.cc volume.cc
             PUBLIC absl::status absl::statusor PRIVATE absl::str_format)
