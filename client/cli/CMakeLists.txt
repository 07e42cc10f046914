find_package(ZLIB REQUIRED)
find_library(THEO_LIBCSV csv REQUIRED)
pkg_check_modules(Re2 REQUIRED IMPORTED_TARGET re2)

# Everything that parses a user's text. It is free of gRPC, so that it is cheap to fuzz.
theo_library(theo_cli_input
  SOURCES table/encoding.cc table/messages.cc table/moment.cc table/number.cc table/records.cc
          table/source.cc table/table.cc table/text.cc table/writer.cc
          input/assumptions.cc input/cells.cc input/chain_file.cc input/chain_layout.cc
          input/contract_table.cc input/market_clock.cc input/symbol.cc input/terms.cc input/tick.cc
  PUBLIC absl::function_ref absl::status absl::statusor absl::strings absl::time
  PRIVATE "${THEO_LIBCSV}" PkgConfig::Re2 ZLIB::ZLIB absl::flat_hash_map
          absl::flat_hash_set absl::str_format)

add_subdirectory(system)
add_subdirectory(jobs)
add_subdirectory(gas)
add_subdirectory(linear)

theo_program(theo
  SOURCES flags.cc main.cc commands/backend_tally.cc commands/board.cc commands/carry.cc
          commands/chain.cc commands/gas.cc commands/health.cc commands/line_feed.cc
          commands/price.cc commands/pricer.cc commands/results.cc commands/scenario.cc
          commands/solve.cc commands/watch.cc commands/wire.cc
  PRIVATE theo_cli_input theo_cli_jobs theo_cli_system theo_client theo_gas_files theo_matrix_files
          theo_probe CLI11::CLI11 Threads::Threads absl::flat_hash_map absl::str_format
          absl::synchronization
          nlohmann_json::nlohmann_json)
