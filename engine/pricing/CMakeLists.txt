theo_library(theo_pricing SOURCES batch.cc bumps.cc combine.cc extremes.cc job.cc market.cc poser.cc
             PUBLIC absl::status absl::statusor PRIVATE hwy::hwy)
target_compile_options(theo_pricing PRIVATE ${THEO_VECTOR_OPTIONS})
