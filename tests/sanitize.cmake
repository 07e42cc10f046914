# Included after project() by tests/sanitize.sh. Only the solvers need optimising, and the rest of an
# instrumented daemon compiles much faster without.
foreach(target theo_proto theo_health_proto theo_admin theo_codec theo_gas_codec
        theo_linear_codec theo_rpc theo_daemon)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL target_compile_options ${target} PRIVATE -O0)")
endforeach()

# See sanitize_tbb.cc, which must not itself be instrumented.
function(theo_explain_tbb)
  theo_library(theo_sanitize_tbb SOURCES tests/sanitize_tbb.cc PRIVATE TBB::tbb)
  target_compile_options(theo_sanitize_tbb PRIVATE -fno-sanitize=thread)
  file(READ tests/sanitize_tbb.cc source)
  string(REGEX MATCHALL "__wrap_[A-Za-z0-9_]+" wraps "${source}")
  list(TRANSFORM wraps REPLACE "^__wrap_" "LINKER:--wrap=")
  target_link_options(theo_sanitize_tbb INTERFACE ${wraps})
  target_link_libraries(theo_cpu PUBLIC theo_sanitize_tbb)
endfunction()
if(THEO_SANITIZE STREQUAL thread)
  cmake_language(DEFER CALL theo_explain_tbb)
endif()
