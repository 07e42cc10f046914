// Any bytes as a gas case: no crash, and whatever passes has its required parts.
#include <cstdint>
#include <sstream>

#include "client/cli/gas/case_file.h"
#include "client/cli/gas/grid.h"
#include "tests/cli/fuzz/fuzzing.h"

namespace theo::cli {
namespace {

void Check(const std::string& bytes) {
  std::ostringstream said;
  Messages messages(said);
  const absl::StatusOr<CaseFile> file = ReadCase(bytes, messages);
  if (!file.ok()) return;
  const v1::GasCase& gas_case = file->gas_case;
  Require(CellCount(gas_case.grid()) > 0 && gas_case.has_end_time() &&
          gas_case.background().has_density() && gas_case.background().has_pressure());
  for (const v1::GasRegion& region : gas_case.regions()) {
    Require(region.shape_case() != v1::GasRegion::SHAPE_NOT_SET);
  }
}

}  // namespace
}  // namespace theo::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  theo::cli::Check({data, data + size});
  return 0;
}
