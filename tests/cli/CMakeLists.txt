theo_test(cli_input_test
  SOURCES chain_file_test.cc contract_table_test.cc table_test.cc values_test.cc
  PRIVATE theo_cli_input)

theo_test(cli_command_test
  SOURCES chain_test.cc price_test.cc program_test.cc run_theo.cc watch_test.cc
  PRIVATE theo_cli_input theo_test_daemon)
add_dependencies(cli_command_test theo)
