// A contract table whose market and vols may come from a surface.
#pragma once

#include "client/cli/commands/commands.h"
#include "client/files/contracts/contract_table.h"

namespace theo::cli {

using ContractLoader = decltype(&files::LoadContracts);

// Without a surface, this is `load`.
absl::StatusOr<files::ContractTable> LoadPriceable(const Invocation& asked, files::Needs needs,
                                                   files::Messages& messages,
                                                   ContractLoader load = files::LoadContracts);

}  // namespace theo::cli
