theo_library(theo_gas
  SOURCES case.cc cells.cc cpu_device.cc cpu_sweep.cc cpu_tile.cc host_volume.cc layout.cc paint.cc
          planar_volume.cc run.cc shapes.cc state_rules.cc volume.cc
  PUBLIC absl::status absl::statusor PRIVATE absl::str_format absl::strings hwy::hwy TBB::tbb)
# Without fused multiply-adds, every processor and SIMD width gives the same bits.
target_compile_options(theo_gas PRIVATE -ffp-contract=off)
# As THEO_VECTOR_OPTIONS, at half the compile time: a tile's loops leave no remainder.
set_source_files_properties(cpu_tile.cc PROPERTIES COMPILE_OPTIONS
  "-fno-math-errno;-fno-trapping-math;$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0>")
