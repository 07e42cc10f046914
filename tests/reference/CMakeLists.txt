theo_library(theo_reference SOURCES reference.cc)
