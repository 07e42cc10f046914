theo_library(theo_cuda_linear SOURCES no_cuda.cc PUBLIC theo_linear theo_cuda_runtime)
