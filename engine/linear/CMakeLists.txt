theo_library(theo_linear SOURCES matrix.cc pages.cc
             PUBLIC absl::status absl::statusor PRIVATE absl::strings absl::str_format)
