// Prints the prices of three puts.
#include <cstdio>

#include "theo/client.h"
#include "theo/private_daemon.h"

int main() {
  const auto daemon = theo::PrivateDaemon::Start().value();
  const auto client = theo::Client::Connect(daemon.connect_options()).value();

  theo::v1::PriceRequest request;
  request.mutable_market()->set_spot(100);
  request.mutable_market()->set_rate(0.05);
  for (const double strike : {90, 100, 110}) {
    request.mutable_contracts()->add_types(theo::v1::OPTION_TYPE_PUT);
    request.mutable_contracts()->add_strikes(strike);
    request.mutable_contracts()->add_years(0.3);
    request.add_vols(0.25);
  }
  const theo::v1::PriceResponse response = client.Price(request).value();
  for (const double price : response.valuations().prices()) std::printf("%.9g\n", price);
}
