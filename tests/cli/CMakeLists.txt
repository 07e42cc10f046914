theo_test(cli_input_test SOURCES values_test.cc table_test.cc contract_table_test.cc chain_file_test.cc
          PRIVATE theo_cli_input)
