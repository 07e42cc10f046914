theo_library(theo_admin SOURCES http_server.cc logging.cc metrics.cc socket_address.cc listener.cc
             PUBLIC theo_dispatch
             PRIVATE PkgConfig::Prometheus PkgConfig::Httplib spdlog::spdlog gRPC::gpr protobuf::libprotobuf
                     absl::strings)
