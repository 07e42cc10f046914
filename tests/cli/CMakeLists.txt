theo_test(cli_input_test
  SOURCES chain_file_test.cc contract_table_test.cc table_test.cc values_test.cc
  PRIVATE theo_cli_input)

theo_test(cli_job_files_test
  SOURCES gas_case_test.cc gas_files_test.cc matrix_file_test.cc
  PRIVATE theo_client theo_gas_files theo_matrix_files)

theo_test(cli_command_test
  SOURCES chain_test.cc formats_test.cc gas_examples_test.cc gas_test.cc price_test.cc
          program_test.cc run_theo.cc solve_test.cc trouble_test.cc watch_test.cc
  PRIVATE theo_cli_input theo_test_daemon nlohmann_json::nlohmann_json)
add_dependencies(cli_command_test theo theod-faulty)

# Their time goes to the code under test, and they compile much faster this way.
target_compile_options(cli_job_files_test PRIVATE -O0)
target_compile_options(cli_command_test PRIVATE -O0)
