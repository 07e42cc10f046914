theo_test(theo-client-test
  SOURCES chain_ledger_test.cc client_test.cc fake_daemon.cc probe_parts_test.cc probe_test.cc
          subscription_test.cc
  PRIVATE theo_client theo_probe absl::flat_hash_map absl::strings)
