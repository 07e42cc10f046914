find_library(THEO_LIBCSV csv REQUIRED)
pkg_check_modules(Re2 REQUIRED IMPORTED_TARGET re2)

# Everything that parses a user's text. It is free of gRPC, so that it is cheap to fuzz.
theo_library(theo_cli_input
  SOURCES table/messages.cc table/moment.cc table/number.cc table/records.cc table/table.cc
          table/text.cc table/writer.cc
          input/assumptions.cc input/cells.cc input/chain_file.cc input/chain_layout.cc
          input/contract_table.cc input/market_clock.cc input/symbol.cc input/terms.cc input/tick.cc
  PUBLIC absl::function_ref absl::status absl::statusor absl::strings absl::time
  PRIVATE "${THEO_LIBCSV}" PkgConfig::Re2 absl::flat_hash_map absl::flat_hash_set
          absl::str_format)
