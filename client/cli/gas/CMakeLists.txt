# A gas run's files and command line, for `theo gas` and theo-gas-mpi. It makes no gRPC call.
theo_library(theo_gas_files
  SOURCES case_file.cc checkpoint.cc command.cc npy_file.cc options.cc output_folder.cc profile.cc
          report.cc snapshot_stream.cc vtk.cc
  PUBLIC theo_cli_input theo_cli_jobs theo_cli_system theo_proto CLI11::CLI11
  PRIVATE PkgConfig::Re2 ZLIB::ZLIB absl::str_format nlohmann_json::nlohmann_json)
