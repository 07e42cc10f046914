#include "client/cli/table/messages.h"

#include <ostream>

#include "client/cli/table/text.h"

namespace theo::cli {

void Messages::SayOfRow(absl::string_view text) {
  constexpr size_t kShown = 10;
  ++row_faults_;
  if (row_faults_ <= kShown) Write(text);
  if (row_faults_ == kShown + 1) Write("further faulty rows are only counted");
}

void Messages::Progress(absl::string_view verb, size_t done, size_t total) {
  constexpr size_t kLongJob = 20000;
  if (!terminal_ || total < kLongJob) return;
  const size_t percent = 100 * done / total;
  if (percent == shown_percent_) return;
  EraseProgress();
  if (done == total) return;
  out_ << absl::StrCat("theo: ", verb, " ", percent, "%") << std::flush;
  shown_percent_ = percent;
}

void Messages::EraseProgress() {
  if (shown_percent_) out_ << "\r\x1b[K" << std::flush;
  shown_percent_.reset();
}

void Messages::Write(absl::string_view text) {
  EraseProgress();
  ++line_count_;
  out_ << absl::StrCat("theo: ", Printable(text), "\n") << std::flush;
}

std::string Counted(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace theo::cli
