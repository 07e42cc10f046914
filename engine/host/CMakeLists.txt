theo_library(theo_host SOURCES affinity.cc memory.cc)
