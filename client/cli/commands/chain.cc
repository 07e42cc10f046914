// `theo chain`.
#include "client/cli/commands/chain.h"

#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/pricer.h"
#include "client/cli/commands/results.h"
#include "client/cli/fit/carry.h"
#include "client/files/contracts/chain_checks.h"
#include "client/files/contracts/chain_file.h"
#include "client/files/table/source.h"
#include "client/files/table/status.h"

namespace theo::cli {

absl::StatusOr<files::Chain> LoadChain(const Invocation& asked, files::Messages& messages) {
  THEO_ASSIGN_OR_RETURN(std::string bytes, files::ReadBytes(asked.file));
  THEO_ASSIGN_OR_RETURN(files::Chain chain,
                        files::ReadChain(std::move(bytes), asked.assumptions, messages));
  SetKinds(asked.assumptions, chain);
  THEO_RETURN_IF_ERROR(SetRates(asked.assumptions, chain, messages));
  if (asked.layout == files::Layout::kCsv && asked.assumptions.has_variance_clock())
    messages.Say(
        "the output does not hold the clock; give the same, and --as-of, to price these vols");
  return chain;
}

namespace {

// Implied vols at the mid, the bid and the ask, then the columns after the price at the first of
// these.
absl::StatusOr<Results> Analyse(const files::Chain& chain, const ResultColumns& columns,
                                Pricer& pricer) {
  files::Book book = chain.book;
  THEO_ASSIGN_OR_RETURN(Results mids, pricer.ImpliedVols(book));
  for (size_t i = 0; i < book.options.size(); ++i) {
    book.options[i].status = mids.statuses[i];
    book.options[i].vol = mids.columns[0][i];
  }
  THEO_ASSIGN_OR_RETURN(Results results, pricer.Price(book, columns));
  results.columns[0] = std::move(mids.columns[0]);
  for (const auto side : {&files::Listing::ask, &files::Listing::bid}) {
    for (size_t i = 0; i < book.options.size(); ++i) {
      book.options[i].status = results.statuses[i];
      book.options[i].quote = chain.listings[i].*side;
      if (results.statuses[i] != files::kOk) results.columns[0][i] = files::kNoValue;
    }
    THEO_ASSIGN_OR_RETURN(Results vols, pricer.ImpliedVols(book));
    results.columns.insert(results.columns.begin() + 1, std::move(vols.columns[0]));
  }
  return results;
}

}  // namespace

// A terminal has no room for the model's inputs, and the messages have given them.
absl::Status WriteChain(const files::Chain& chain, const ResultColumns& columns,
                        const Results& results, files::Layout layout,
                        const std::vector<std::string>& added) {
  const bool with_inputs = layout == files::Layout::kCsv;
  std::vector<std::string> names = {"symbol", "type", "strike", "expiry", "bid", "ask", "mid"};
  if (with_inputs)
    names.insert(names.end(), {"style", "years", "spot", "forward", "rate", "yield"});
  names.insert(names.end(), {"implied_vol", "implied_vol_bid", "implied_vol_ask"});
  const std::vector<std::string> valuations = NamesOf(columns);
  names.insert(names.end(), valuations.begin() + 1, valuations.end());
  names.insert(names.end(), added.begin(), added.end());
  std::vector<std::string> schedules;
  if (with_inputs && chain.book.schedules.size() > 1) {
    for (const files::Schedule& schedule : chain.book.schedules)
      schedules.push_back(files::ScheduleText(schedule));
    names.emplace_back("dividends");
  }
  names.emplace_back("status");

  const auto fill_row = [&](size_t row, files::RowWriter& out) {
    const files::Listing& listing = chain.listings[row];
    const files::Option& option = chain.book.options[row];
    out.Text(listing.symbol);
    out.Text(listing.type ? files::Name(*listing.type) : "");
    out.Number(option.strike);
    out.Text(listing.expiry ? absl::FormatCivilTime(*listing.expiry) : "");
    for (const double quote : {listing.bid, listing.ask, option.quote}) out.Number(quote);
    if (with_inputs) {
      const bool live = option.years > 0;
      out.Text(files::Name(option.style));
      out.Number(option.years);
      out.Number(option.spot);
      out.Number(live ? Forward(chain.book, option) : files::kNoValue);
      out.Number(option.rate);
      out.Number(live ? option.yield : files::kNoValue);
    }
    for (const ResultEntries& column : results.columns) column.Write(row, out);
    if (!schedules.empty()) out.Text(schedules[option.schedule]);
    out.Text(results.statuses[row]);
  };
  std::string spare = "symbol mid set_aside rho_per_point implied_vol_bid implied_vol_ask gamma";
  if (!added.empty()) spare += " vega_per_point theta_per_day implied_vol delta";
  return files::WriteOutput({names, chain.listings.size(), fill_row, spare}, layout, stdout);
}

absl::Status RunChain(const Invocation& asked, files::Messages& messages) {
  absl::StatusOr<files::Chain> chain = LoadChain(asked, messages);
  if (!chain.ok()) return files::InFile(asked.file, chain.status());
  THEO_ASSIGN_OR_RETURN(Pricer pricer, Pricer::Open(asked, messages));
  THEO_RETURN_IF_ERROR(SetForwards(asked, *chain, pricer, messages).status());
  THEO_ASSIGN_OR_RETURN(const Results results, Analyse(*chain, asked.columns, pricer));
  pricer.ReportBackends();
  // The three vols come first, and then the delta.
  files::CompareWithVendor(*chain, results.columns[0], results.columns[3], messages);
  THEO_RETURN_IF_ERROR(WriteChain(*chain, asked.columns, results, asked.layout));
  ReportFailures(results.statuses, "contract", messages);
  const size_t unquoted = std::ranges::count(results.statuses, "no_quote");
  if (2 * unquoted > results.statuses.size() && !asked.assumptions.price_column) {
    messages.Say("most contracts have no bid; --price-column takes last prices instead");
  }
  if (std::ranges::count(asked.columns, v1::COLUMN_SMART_DELTA, &ResultColumn::code) > 0)
    messages.Say("a chain has no vol slopes, so smart_delta is delta");
  if (results.statuses.empty()) messages.Say("the chain has no contracts");
  return absl::OkStatus();
}

}  // namespace theo::cli
