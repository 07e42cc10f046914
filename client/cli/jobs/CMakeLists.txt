# What `theo solve` and the gas programs share.
theo_library(theo_cli_jobs SOURCES words.cc PUBLIC theo_cli_input theo_proto)
