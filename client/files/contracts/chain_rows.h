// The contracts of a chain as its rows give them, before their products are known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/files/contracts/chain_file.h"
#include "client/files/contracts/chain_sources.h"

namespace theo::files {

struct ChainRows {
  struct Dates {
    size_t row = 0;
    std::optional<Moment> expiry;
    std::optional<Moment> stamp;
  };

  // The root's place among the book's underlyings, which gain it if it is new.
  uint32_t RootIndex(const std::string& root);

  Chain chain;                           // Without products and times.
  std::vector<Dates> dates;              // One a listing.
  std::vector<size_t> doubtful_strikes;  // The listings whose strikes may be in another unit.
  bool expiry_is_only_given = false;     // Some row has no expiry but the setting's.
  absl::flat_hash_map<std::string, uint32_t> roots = {{"", 0}};
};

// A bad cell fails its own contract, and a form with two readings the whole file.
absl::StatusOr<ChainRows> ReadChainRows(const Table& table, const CellReader& cells,
                                        const ChainSources& sources, const Assumptions& given,
                                        Messages& messages);

}  // namespace theo::files
