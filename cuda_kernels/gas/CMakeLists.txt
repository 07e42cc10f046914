theo_library(theo_cuda_gas SOURCES no_cuda.cc PUBLIC theo_gas theo_cuda_runtime)
