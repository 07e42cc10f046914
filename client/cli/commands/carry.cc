#include "client/cli/commands/carry.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>
#include <tuple>

#include "absl/strings/str_format.h"
#include "client/cli/table/status.h"

namespace theo::cli {
namespace {

constexpr size_t kFittedStrikes = 5;

struct Pair {
  uint32_t call;
  uint32_t put;
};

// The contracts of one root, day of quotation and expiry.
struct Slice {
  std::vector<uint32_t> members;
  std::vector<Pair> pairs;  // Quoted calls and puts of one strike, nearest the money first.
  // Yield times years: how far the log of the forward lies under that of a stock without yield.
  std::optional<double> drag;
};

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double CallLessPut(const Book& book, Pair pair) {
  return book.options[pair.call].quote - book.options[pair.put].quote;
}

// A file may hold several snapshots of a day, so the nth call of a strike goes with its nth put.
std::vector<Pair> FindPairs(const Book& book, const std::vector<uint32_t>& members) {
  struct Quoted {
    std::vector<uint32_t> calls;
    std::vector<uint32_t> puts;
  };
  std::map<double, Quoted> strikes;
  for (const uint32_t index : members) {
    const Option& option = book.options[index];
    if (option.status != kOk) continue;
    Quoted& quoted = strikes[option.strike];
    (option.type == OptionType::kCall ? quoted.calls : quoted.puts).push_back(index);
  }
  std::vector<Pair> pairs;
  for (const auto& [strike, quoted] : strikes) {
    for (size_t i = 0; i < std::min(quoted.calls.size(), quoted.puts.size()); ++i) {
      pairs.push_back({quoted.calls[i], quoted.puts[i]});
    }
  }
  std::ranges::sort(pairs, {}, [&](Pair pair) {
    return std::pair(std::abs(CallLessPut(book, pair)), pair.call);
  });
  return pairs;
}

// In order of root, day of quotation, style and expiry.
std::vector<Slice> CutSlices(const Chain& chain) {
  std::map<std::tuple<uint32_t, absl::CivilDay, Style, absl::CivilDay>, Slice> by_key;
  for (uint32_t index = 0; index < chain.listings.size(); ++index) {
    const Option& option = chain.book.options[index];
    const Listing& listing = chain.listings[index];
    if (!(option.years > 0) || !(option.spot > 0)) continue;
    by_key[{option.underlying, listing.quote_day, option.style, *listing.expiry}].members.push_back(
        index);
  }
  std::vector<Slice> slices;
  for (auto& [key, slice] : by_key) {
    slice.pairs = FindPairs(chain.book, slice.members);
    slices.push_back(std::move(slice));
  }
  return slices;
}

// Hours from expiry, a spot that is a few cents stale would need an absurd yield to explain it.
bool MovesSpot(double drag, double years) { return std::abs(drag) > years; }

Option WithDrag(Option option, double drag) {
  if (MovesSpot(drag, option.years)) {
    option.spot *= std::exp(-drag);
  } else {
    option.yield = drag / option.years;
  }
  return option;
}

// Parity: forward = strike + (call - put) / discount. Dividends make the drag implicit, but the
// log of the forward falls nearly one for one with it.
std::optional<double> ParityDrag(const Book& book, const std::vector<Pair>& pairs) {
  std::vector<double> drags;
  for (const Pair pair : pairs) {
    const Option& call = book.options[pair.call];
    const double forward = call.strike + CallLessPut(book, pair) * std::exp(call.rate * call.years);
    double drag = 0;
    for (int i = 0; i < 12; ++i) drag += std::log(Forward(book, WithDrag(call, drag)) / forward);
    if (std::isfinite(drag)) drags.push_back(drag);
  }
  if (drags.empty()) return std::nullopt;
  return Median(std::move(drags));
}

// Newton's step on call vol - put vol, whose slope in the drag is about 1 / (sqrt(T) pdf(d1)).
double DragStep(const Book& book, const Option& call, double call_vol, double put_vol) {
  const double root_years = std::sqrt(call.years);
  const double deviation = (call_vol + put_vol) / 2 * root_years;
  const double d1 = std::log(Forward(book, call) / call.strike) / deviation + deviation / 2;
  const double density = std::exp(-d1 * d1 / 2) / std::sqrt(2 * std::numbers::pi);
  return (put_vol - call_vol) * root_years * density;
}

// One step for every slice, in one book. Returns the slices whose vols are still apart.
absl::StatusOr<std::vector<Slice*>> StepDrags(const Book& book, const std::vector<Slice*>& slices,
                                              Pricer& pricer) {
  constexpr double kCloseEnough = 2e-5;  // Times sqrt(T): vols within 0.005 of a point.
  Book trial{.underlyings = book.underlyings, .schedules = book.schedules};
  for (const Slice* slice : slices) {
    for (const Pair pair : slice->pairs) {
      trial.options.push_back(WithDrag(book.options[pair.call], *slice->drag));
      trial.options.push_back(WithDrag(book.options[pair.put], *slice->drag));
    }
  }
  THEO_ASSIGN_OR_RETURN(const Results results, pricer.ImpliedVols(trial));
  const std::vector<double>& vols = results.columns[0];
  std::vector<Slice*> apart;
  size_t call = 0;
  for (Slice* slice : slices) {
    const double years = trial.options[call].years;
    std::vector<double> steps;
    for (size_t i = 0; i < slice->pairs.size(); ++i, call += 2) {
      const double step = DragStep(trial, trial.options[call], vols[call], vols[call + 1]);
      if (std::isfinite(step)) steps.push_back(step);
    }
    if (steps.empty()) {
      slice->drag.reset();
      continue;
    }
    const double step = Median(std::move(steps));
    *slice->drag += step;
    if (std::abs(step) > kCloseEnough * std::sqrt(years)) apart.push_back(slice);
  }
  return apart;
}

// Early exercise breaks parity, so for American options it gives only the start.
absl::Status FitDrags(const Book& book, std::vector<Slice>& slices, Pricer& pricer,
                      Messages& messages) {
  constexpr int kMaxSteps = 12;
  std::vector<Slice*> american;
  for (Slice& slice : slices) {
    const bool is_american = book.options[slice.members[0]].style == Style::kAmerican;
    // Deep in the money, an American price is its payoff and says nothing of the forward.
    std::erase_if(slice.pairs, [&](Pair pair) {
      const auto [low, high] =
          std::minmax(book.options[pair.call].quote, book.options[pair.put].quote);
      return is_american && low < 0.05 * high;
    });
    if (slice.pairs.size() > kFittedStrikes) slice.pairs.resize(kFittedStrikes);
    slice.drag = ParityDrag(book, slice.pairs);
    if (slice.drag && is_american) american.push_back(&slice);
  }
  for (int step = 0; step < kMaxSteps && !american.empty(); ++step) {
    THEO_ASSIGN_OR_RETURN(american, StepDrags(book, american, pricer));
  }
  if (!american.empty()) {
    messages.Say("call and put vols did not quite meet on ", Counted(american.size(), "date"));
  }
  return absl::OkStatus();
}

bool QuotedTogether(const Chain& chain, const Slice& a, const Slice& b) {
  const auto key = [&](uint32_t index) {
    return std::pair(chain.book.options[index].underlying, chain.listings[index].quote_day);
  };
  return key(a.members[0]) == key(b.members[0]);
}

std::string Describe(const Chain& chain, const Slice& slice, bool has_later) {
  const Option& option = chain.book.options[slice.members[0]];
  std::string source = has_later ? "from a later expiry" : "for want of calls and puts to pair";
  if (slice.drag) {
    source = absl::StrCat("from calls and puts at ", Counted(slice.pairs.size(), "strike"),
                          MovesSpot(*slice.drag, option.years) ? ", which move the spot" : "");
  }
  const std::string& root = chain.book.underlyings[option.underlying];
  return absl::StrFormat(
      "%s%s%s: forward %.6g, %s %.2f%% %s", root, root.empty() ? "" : " ",
      absl::FormatCivilTime(*chain.listings[slice.members[0]].expiry), Forward(chain.book, option),
      option.style == Style::kAmerican ? "borrow" : "yield", 100 * option.yield, source);
}

}  // namespace

double Forward(const Book& book, const Option& option) {
  const double growth = option.rate - option.yield;
  double forward = option.spot;
  double years = 0;
  for (const Dividend& dividend : book.schedules[option.schedule]) {
    if (dividend.years <= 0 || dividend.years > option.years) continue;
    forward *= std::exp(growth * (dividend.years - years));
    forward -= dividend.proportional ? dividend.amount * forward : dividend.amount;
    years = dividend.years;
  }
  return std::max(forward, 0.0) * std::exp(growth * (option.years - years));
}

absl::StatusOr<double> RateFromParity(const Chain& chain) {
  constexpr double kMinYears = 0.05;  // Any sooner, a tick in the quotes moves the rate by points.
  const Book& book = chain.book;
  std::vector<Pair> pairs;
  double years = kMinYears;
  for (const Slice& slice : CutSlices(chain)) {
    const Option& option = book.options[slice.members[0]];
    if (option.style != Style::kEuropean || slice.pairs.size() < 6 || option.years < years)
      continue;
    pairs = slice.pairs;
    years = option.years;
  }
  // Each box spread between a low and a high strike is a loan until expiry.
  const auto strike = [&](Pair pair) { return book.options[pair.call].strike; };
  std::ranges::sort(pairs, {}, strike);
  std::vector<double> rates;
  for (size_t low = 0, high = (pairs.size() + 1) / 2; high < pairs.size(); ++low, ++high) {
    const double discount = (CallLessPut(book, pairs[low]) - CallLessPut(book, pairs[high])) /
                            (strike(pairs[high]) - strike(pairs[low]));
    const double rate = -std::log(discount) / years;
    if (std::isfinite(rate)) rates.push_back(rate);
  }
  if (rates.empty() || std::abs(Median(rates)) > kRateRange.unusual_above) {
    return Unreadable("the file has no interest rate; add --rate, such as --rate 4.2%");
  }
  return Median(rates);
}

absl::Status FitYields(Chain& chain, Pricer& pricer, Messages& messages) {
  constexpr size_t kShown = 40;
  std::vector<Slice> slices = CutSlices(chain);
  THEO_RETURN_IF_ERROR(FitDrags(chain.book, slices, pricer, messages));
  std::vector<Option>& options = chain.book.options;
  std::vector<std::string> lines(std::min(slices.size(), kShown));
  // An expiry without pairs borrows from a later one, never an earlier: errors shrink that way.
  const Slice* later = nullptr;
  for (size_t i = slices.size(); i-- > 0;) {
    const Slice& slice = slices[i];
    if (later != nullptr && !QuotedTogether(chain, slice, *later)) later = nullptr;
    if (slice.drag) later = &slice;
    for (const uint32_t index : slice.members) {
      if (slice.drag) {
        options[index] = WithDrag(options[index], *slice.drag);
      } else if (later != nullptr) {
        options[index].yield = options[later->members[0]].yield;
      }
    }
    if (i < kShown) lines[i] = Describe(chain, slice, /*has_later=*/later != nullptr);
  }
  for (const std::string& line : lines) messages.Say(line);
  if (slices.size() > kShown) messages.Say("and ", slices.size() - kShown, " more expiries");
  return absl::OkStatus();
}

}  // namespace theo::cli
