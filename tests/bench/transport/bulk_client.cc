// theo-bulk-client ADDRESS OPTIONS grid|closed_form REPEATS
//
// The baseline of tests/python/bench_million.py: times the C++ client from arrays to prices. Prints
// a line for each repeat, with its seconds and the sum of the prices.
#include <cstdio>
#include <iostream>
#include <numeric>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "theo/client.h"

namespace theo::bench {
namespace {

struct Options {
  std::vector<int> types;
  std::vector<double> strikes;
  std::vector<double> years;
  std::vector<double> vols;
};

// The script makes the same ones.
Options MakeOptions(int count) {
  Options options;
  for (int i = 0; i < count; ++i) {
    options.types.push_back(i % 2 == 0 ? v1::OPTION_TYPE_PUT : v1::OPTION_TYPE_CALL);
    options.strikes.push_back(70 + 0.06 * (i % 1001));
    options.years.push_back(0.05 + 0.02 * (i % 97));
    options.vols.push_back(0.15 + 0.005 * (i % 89));
  }
  return options;
}

absl::StatusOr<v1::PriceResponse> Price(const Client& client, const Options& options,
                                        v1::Method method) {
  v1::PriceRequest request;
  request.mutable_market()->set_spot(100);
  request.mutable_market()->set_rate(0.04);
  request.mutable_settings()->set_method(method);
  v1::Contracts& contracts = *request.mutable_contracts();
  contracts.mutable_types()->Add(options.types.begin(), options.types.end());
  contracts.mutable_strikes()->Add(options.strikes.begin(), options.strikes.end());
  contracts.mutable_years()->Add(options.years.begin(), options.years.end());
  request.mutable_vols()->Add(options.vols.begin(), options.vols.end());
  return client.Price(request);
}

absl::Status Run(const char* address, int count, v1::Method method, int repeats) {
  const absl::StatusOr<Client> client = Client::Connect({.address = address});
  if (!client.ok()) return client.status();
  const Options options = MakeOptions(count);
  for (int i = 0; i < repeats; ++i) {
    const Clock::time_point start = Clock::now();
    const auto response = Price(*client, options, method);
    const std::chrono::duration<double> time = Clock::now() - start;
    if (!response.ok()) return response.status();
    const auto& prices = response->valuations().prices();
    std::printf("%.6f %.17g\n", time.count(), std::reduce(prices.begin(), prices.end()));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace theo::bench

int main(int argc, char** argv) {
  int count = 0;
  int repeats = 0;
  const std::string_view method = argc == 5 ? argv[3] : "";
  if ((method != "grid" && method != "closed_form") || !absl::SimpleAtoi(argv[2], &count) ||
      !absl::SimpleAtoi(argv[4], &repeats)) {
    std::cerr << "usage: theo-bulk-client ADDRESS OPTIONS grid|closed_form REPEATS\n";
    return 2;
  }
  const absl::Status status = theo::bench::Run(
      argv[1], count, method == "grid" ? theo::v1::METHOD_GRID : theo::v1::METHOD_CLOSED_FORM,
      repeats);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
