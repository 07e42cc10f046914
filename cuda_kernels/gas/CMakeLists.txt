# All but the kernels and the CUDA calls, so that tests can run it on an emulated card.
theo_library(theo_card_gas SOURCES card_device.cc stepper.cc
             PUBLIC theo_gas PRIVATE absl::cleanup absl::str_format)

if(THEO_CUDA)
  theo_library(theo_cuda_gas SOURCES cuda_device.cc kernels.cu
               PUBLIC theo_gas theo_cuda_runtime PRIVATE theo_card_gas)
  # As on the CPU, floats too small to be normal are zero.
  target_compile_options(theo_cuda_gas PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--ftz=true>")
else()
  theo_library(theo_cuda_gas SOURCES no_cuda.cc PUBLIC theo_gas theo_cuda_runtime)
endif()
