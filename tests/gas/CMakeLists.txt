theo_test(gas_tests
  SOURCES accuracy_test.cc case_test.cc emulated_card.cc harness.cc physics_test.cc riemann.cc
          run_test.cc same_fields_test.cc
  PRIVATE theo_card_gas theo_cuda_gas hwy::hwy TBB::tbb)
# As in the CPU's solver, whose bits the emulated card must give.
set_source_files_properties(emulated_card.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

theo_library(theo_gas_bench SOURCES gas_bench.cc
             PUBLIC nlohmann_json::nlohmann_json PRIVATE theo_card_copy theo_cuda_gas TBB::tbb)

if(THEO_CUDA)
  target_sources(gas_tests PRIVATE job_card_test.cc)
endif()
