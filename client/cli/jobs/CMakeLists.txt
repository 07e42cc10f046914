# What `theo` and theo-gas-mpi say of the API's values.
theo_library(theo_cli_jobs SOURCES words.cc PUBLIC theo_cli_input theo_proto)
