// `theo price` and `theo implied-vol`.
#include "client/cli/commands/commands.h"
#include "client/cli/commands/pricer.h"
#include "client/cli/commands/results.h"
#include "client/cli/table/status.h"

namespace theo::cli {
namespace {

absl::Status WriteBeside(const Table& table, const std::vector<std::string>& added,
                         const Results& results, Layout layout, Messages& messages) {
  const auto fill_row = [&](size_t row, RowWriter& out) {
    EchoRow(table, row, out);
    results.Write(row, out);
  };
  const std::vector<std::string> names = OutputNames(table, added, messages);
  THEO_RETURN_IF_ERROR(WriteSheet({names, table.row_count(), fill_row}, layout, stdout));
  ReportFailures(results.statuses, "row", messages);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPrice(const Job& job, Messages& messages) {
  THEO_ASSIGN_OR_RETURN(const ContractTable input,
                        LoadContracts(job.file, Needs::kVols, job.assumptions, messages));
  THEO_ASSIGN_OR_RETURN(Pricer pricer, Pricer::Open(job, messages));
  THEO_ASSIGN_OR_RETURN(const Results results, pricer.Price(input.book, job.greeks));
  pricer.ReportBackends();
  return WriteBeside(input.table, ValuationNames(job.greeks), results, job.layout, messages);
}

absl::Status RunImpliedVol(const Job& job, Messages& messages) {
  THEO_ASSIGN_OR_RETURN(const ContractTable input,
                        LoadContracts(job.file, Needs::kQuotes, job.assumptions, messages));
  THEO_ASSIGN_OR_RETURN(Pricer pricer, Pricer::Open(job, messages));
  THEO_ASSIGN_OR_RETURN(const Results results, pricer.ImpliedVols(input.book));
  pricer.ReportBackends();
  return WriteBeside(input.table, {"implied_vol"}, results, job.layout, messages);
}

}  // namespace theo::cli
