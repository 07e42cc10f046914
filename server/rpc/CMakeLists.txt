# The parts that need no gRPC, which the fuzzers link alone.
theo_library(theo_codec SOURCES chain_inputs.cc decode.cc decode_market.cc encode.cc
             PUBLIC theo_pricing theo_proto absl::str_format)
theo_library(theo_linear_codec SOURCES linear_codec.cc PUBLIC theo_linear theo_proto absl::strings)
theo_library(theo_gas_codec SOURCES gas_codec.cc gas_session.cc
             PUBLIC theo_gas theo_proto absl::strings absl::str_format)

theo_library(theo_rpc
  SOURCES call.cc gas_job.cc health_calls.cc job_calls.cc job_stream.cc linear_job.cc live_chain.cc
          poller.cc price_stream.cc pricing_calls.cc rpc_server.cc subscription.cc tls.cc wire.cc
  PUBLIC theo_codec theo_gas_codec theo_linear_codec theo_admin theo_jobs
  PRIVATE theo_health_proto gRPC::grpc++_reflection OpenSSL::SSL spdlog::spdlog)
