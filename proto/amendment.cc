#include "proto/amendment.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <tuple>

namespace theo::internal {
namespace {

using Doubles = google::protobuf::RepeatedField<double>;

void Scatter(const v1::OptionVols& change, const Doubles& values, Doubles& column) {
  for (int i = 0; i < std::min(values.size(), change.options_size()); ++i) {
    const int64_t option = change.options(i);
    if (option < column.size()) column[static_cast<int>(option)] = values[i];
  }
}

void FoldShifts(const v1::Amendment& amendment, v1::Registration& inputs) {
  if (amendment.expiry_shifts().empty()) return;
  // By bits, since a NaN has no order. Adding 0 makes one of the two zeros.
  const auto expiry = [](const v1::ExpiryShift& shift) {
    return std::tuple(shift.expiry_case(), shift.expiry_unix_nanos(),
                      std::bit_cast<uint64_t>(shift.years() + 0.0));
  };
  std::map<decltype(expiry({})), v1::ExpiryShift*> known;
  for (v1::ExpiryShift& shift : *inputs.mutable_expiry_shifts()) known[expiry(shift)] = &shift;
  for (const v1::ExpiryShift& shift : amendment.expiry_shifts()) {
    v1::ExpiryShift*& place = known[expiry(shift)];
    if (place == nullptr) place = inputs.add_expiry_shifts();
    place->MergeFrom(shift);
  }
}

}  // namespace

void Fold(v1::Amendment& amendment, v1::Registration& inputs) {
  const bool new_contracts = amendment.has_contracts();
  if (new_contracts) {
    inputs.mutable_contracts()->Swap(amendment.mutable_contracts());
    inputs.clear_expiry_shifts();
    inputs.clear_quotes();
  }
  const bool drops_vols = new_contracts || amendment.has_surface() || amendment.has_quotes();
  if (amendment.has_surface() || amendment.has_quotes() || !amendment.vols().empty()) {
    inputs.set_allocated_surface(amendment.release_surface());
    inputs.set_allocated_quotes(amendment.release_quotes());
  }
  if (amendment.has_ssr()) inputs.set_ssr(amendment.ssr());
  const auto replace = [](bool drop, auto* given, auto* column) {
    if (drop || !given->empty()) column->Swap(given);
  };
  replace(drops_vols, amendment.mutable_vols(), inputs.mutable_vols());
  replace(drops_vols, amendment.mutable_vol_slopes(), inputs.mutable_vol_slopes());
  replace(drops_vols, amendment.mutable_vol_spots(), inputs.mutable_vol_spots());
  replace(new_contracts, amendment.mutable_future_indices(), inputs.mutable_future_indices());

  const v1::OptionVols& some = amendment.option_vols();
  Scatter(some, some.vols(), *inputs.mutable_vols());
  Scatter(some, some.vol_slopes(), *inputs.mutable_vol_slopes());
  Scatter(some, some.vol_spots(), *inputs.mutable_vol_spots());
  FoldShifts(amendment, inputs);

  v1::Market& market = *inputs.mutable_market();
  if (amendment.has_rate()) market.set_rate(amendment.rate());
  if (amendment.has_rate_curve()) *market.mutable_rate_curve() = amendment.rate_curve();
  if (amendment.has_dividend_yield()) market.set_dividend_yield(amendment.dividend_yield());
  if (amendment.has_yield_curve()) *market.mutable_yield_curve() = amendment.yield_curve();
  if (amendment.has_dividends()) *market.mutable_dividends() = amendment.dividends().dividends();
  if (amendment.has_events()) *market.mutable_events() = amendment.events().events();
  if (amendment.has_variance_curve()) *market.mutable_variance_curve() = amendment.variance_curve();
  if (amendment.has_valuation_time()) *market.mutable_valuation_time() = amendment.valuation_time();
}

bool HasContracts(const v1::ChainUpdate& update) {
  return update.has_registration() || update.amendment().has_contracts();
}

std::vector<double> SpotsOf(const v1::Registration& inputs) {
  if (inputs.futures().empty()) return {inputs.market().spot()};
  return {inputs.futures().begin(), inputs.futures().end()};
}

}  // namespace theo::internal
