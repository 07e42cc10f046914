# The files of `theo solve`. It makes no gRPC call.
theo_library(theo_matrix_files
  SOURCES csv_matrix.cc line_reader.cc matrix_market.cc matrix_reader.cc real.cc solution_file.cc
          system_reader.cc
  PUBLIC theo_cli_input theo_proto
  PRIVATE theo_cli_system)
