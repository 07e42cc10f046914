# The layout needs no CUDA, and tests use it to run the kernels' source on the host.
if(THEO_CUDA)
  set(sources cuda_device.cc kernels.cu)
else()
  set(sources no_cuda.cc)
endif()
theo_library(theo_cuda_linear SOURCES layout.cc ${sources}
             PUBLIC theo_linear theo_cuda_runtime PRIVATE absl::strings TBB::tbb)
