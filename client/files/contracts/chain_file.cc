#include "client/files/contracts/chain_file.h"

#include <utility>

#include "client/files/contracts/chain_checks.h"
#include "client/files/contracts/chain_conflicts.h"
#include "client/files/contracts/chain_products.h"
#include "client/files/contracts/chain_rows.h"
#include "client/files/contracts/chain_sources.h"
#include "client/files/table/status.h"

namespace theo::files {

absl::StatusOr<Chain> ReadChain(std::string bytes, const Assumptions& assumptions,
                                Messages& messages) {
  THEO_ASSIGN_OR_RETURN(const Table table,
                        Table::Parse(std::move(bytes), IsChainKey, messages, assumptions.table));
  THEO_ASSIGN_OR_RETURN(const Products products, Products::Load(assumptions.products, messages));
  CellReader cells(table, assumptions, messages);
  THEO_ASSIGN_OR_RETURN(const ChainSources sources,
                        ChooseSources(table, cells, assumptions, messages));
  THEO_ASSIGN_OR_RETURN(ChainRows rows,
                        ReadChainRows(table, cells, sources, assumptions, messages));
  MendStrikeUnit(rows.chain, rows.doubtful_strikes, messages);
  THEO_RETURN_IF_ERROR(ApplyProducts(products, table, sources, assumptions, rows, messages));
  THEO_RETURN_IF_ERROR(CheckConflicts(rows, table, sources, assumptions, messages));
  THEO_RETURN_IF_ERROR(CheckQuoteUnit(rows.chain));
  return std::move(rows.chain);
}

}  // namespace theo::files
