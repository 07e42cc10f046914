# theo_cuda defines cuda::OpenDevice. Where there is no nvcc, a stand-in says so at run time.
if(THEO_CUDA)
  theo_library(theo_cuda SOURCES runtime/handles.cc pricing/cuda_device.cc pricing/kernels.cu
               PUBLIC theo_pricing PRIVATE CUDA::cudart_static absl::strings)
  target_compile_options(theo_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>")
else()
  theo_library(theo_cuda SOURCES pricing/no_cuda.cc PUBLIC theo_pricing)
endif()
