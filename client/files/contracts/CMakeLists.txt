theo_library(theo_contract_files
  SOURCES assumptions.cc book.cc book_columns.cc cells.cc chain_checks.cc chain_conflicts.cc
          chain_file.cc chain_heading.cc chain_layout.cc chain_products.cc chain_rows.cc
          chain_sources.cc clock_terms.cc contract_table.cc product.cc symbol.cc terms.cc tick.cc
          trading_hours.cc
  PUBLIC theo_table_files PRIVATE PkgConfig::Re2 absl::flat_hash_map absl::flat_hash_set)
