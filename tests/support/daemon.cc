#include "tests/support/daemon.h"

#include <httplib.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <sstream>
#include <thread>

namespace theo::testing {
namespace {

std::string WordAfter(const std::string& text, const std::string& key) {
  const size_t place = text.find(key);
  std::string word;
  if (place != std::string::npos) std::istringstream(text.substr(place + key.size())) >> word;
  return word;
}

}  // namespace

bool Eventually(const std::function<bool()>& holds, std::chrono::milliseconds limit) {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

Daemon::Daemon(const std::vector<std::string>& flags, const std::string& program,
               const std::vector<std::string>& environment) {
  const char* folder = std::getenv("THEO_DAEMON_DIR");
  std::vector<std::string> command = {folder != nullptr ? std::filesystem::path(folder) / program
                                                        : ProgramPath(program)};
  command.insert(command.end(), flags.begin(), flags.end());
  for (const auto& [flag, value] :
       {std::pair{"--listen", "127.0.0.1:0"}, {"--http", "127.0.0.1:0"}, {"--backend", "cpu"}}) {
    if (std::find(flags.begin(), flags.end(), flag) == flags.end())
      command.insert(command.end(), {flag, value});
  }
  process_ = std::make_unique<Process>(command, "", environment);
  Eventually(
      [this] {
        return process_->out().ends_with('\n') || process_->Wait(std::chrono::milliseconds(0));
      },
      std::chrono::minutes(2));
  address_ = WordAfter(process_->out(), "listen=");
  http_address_ = WordAfter(process_->out(), "http=");
}

Daemon::Page Daemon::Get(const std::string& path) const {
  const httplib::Result result = httplib::Client("http://" + http_address_).Get(path);
  return result ? Page{result->status, result->body} : Page{};
}

double Daemon::Metric(const std::string& series) const {
  double sum = NAN;
  std::istringstream lines(Get("/metrics").body);
  for (std::string line; std::getline(lines, line);) {
    const bool whole_name =
        series.find('{') != std::string::npos || line.find_first_of("{ ") == series.size();
    if (!line.starts_with(series) || !whole_name) continue;
    sum = (std::isnan(sum) ? 0 : sum) + std::stod(line.substr(line.rfind(' ')));
  }
  return sum;
}

double Daemon::ProcessStatus(const std::string& field) const {
  std::ostringstream text;
  text << std::ifstream("/proc/" + std::to_string(process_->pid()) + "/status").rdbuf();
  const std::string word = WordAfter(text.str(), field + ":");
  return word.empty() ? NAN : std::stod(word);
}

int Daemon::OpenDescriptors() const {
  const std::filesystem::directory_iterator first("/proc/" + std::to_string(process_->pid()) +
                                                  "/fd");
  return static_cast<int>(std::distance(first, {}));
}

double Daemon::ProcessorSeconds() const {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(process_->pid(), &clock) != 0 || clock_gettime(clock, &time) != 0)
    return NAN;
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

bool Daemon::ComesToRest() const {
  return Eventually([this] {
    return Metric("theo_open_calls") == 0 && Metric("theo_queued_options") == 0 &&
           Metric("theo_lanes_busy") == 0 && Metric("theo_subscribed_options") == 0;
  });
}

int Daemon::Stop() {
  process_->Signal(SIGTERM);
  return process_->Wait(std::chrono::seconds(60)).value_or(-1);
}

}  // namespace theo::testing
