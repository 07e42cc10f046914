theo_library(theo_cpu SOURCES chain_slices.cc cpu_backend.cc interpolate.cc tiled_batch.cc tiles.cc
             PUBLIC theo_host theo_pricing PRIVATE hwy::hwy TBB::tbb)
target_compile_options(theo_cpu PRIVATE ${THEO_VECTOR_OPTIONS})
