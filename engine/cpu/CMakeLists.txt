theo_library(theo_cpu SOURCES affinity.cc chain_slices.cc cpu_backend.cc interpolate.cc tiled_batch.cc tiles.cc
             PUBLIC theo_pricing PRIVATE hwy::hwy TBB::tbb)
target_compile_options(theo_cpu PRIVATE ${THEO_VECTOR_OPTIONS})
# AVX-512, AVX2, SSE4 and plain code are enough; a row of scalable vectors has no fixed size.
target_compile_definitions(theo_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
