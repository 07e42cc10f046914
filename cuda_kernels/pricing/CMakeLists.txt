if(THEO_CUDA)
  theo_library(theo_cuda_pricing SOURCES cuda_device.cc kernels.cu
               PUBLIC theo_pricing PRIVATE theo_cuda_runtime absl::strings)
else()
  theo_library(theo_cuda_pricing SOURCES no_cuda.cc PUBLIC theo_pricing)
endif()
