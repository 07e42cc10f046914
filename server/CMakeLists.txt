add_subdirectory(admin)
add_subdirectory(rpc)
add_subdirectory(mpi)

theo_library(theo_daemon SOURCES compute.cc daemon.cc flags.cc front_door.cc gauges.cc
             PUBLIC theo_rpc PRIVATE CLI11::CLI11 spdlog::spdlog absl::strings absl::synchronization)

theo_program(theod SOURCES main.cc PRIVATE theo_daemon theo_cuda_pricing theo_cuda_linear theo_cuda_gas)
install(TARGETS theod COMPONENT programs)
