#include "theo/private_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace theo {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

constexpr milliseconds kStopTimeout = std::chrono::seconds(10);
// A socket's path has at most 107 bytes, of which ours takes 23 below the temporary folder.
constexpr std::size_t kMaxTemporaryFolderBytes = 80;

absl::Status SystemError(const std::string& action, int error) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot ", action, ": ", std::generic_category().message(error)));
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool IsProgram(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

absl::StatusOr<fs::path> FindProgram() {
  if (const std::string named = Environment("THEOD"); !named.empty()) {
    if (IsProgram(named)) return fs::path(named);
    return absl::NotFoundError(absl::StrCat("$THEOD is ", named, ", which is not a program"));
  }
  std::error_code error;
  fs::path beside = fs::read_symlink("/proc/self/exe", error).parent_path() / "theod";
  if (!error && IsProgram(beside)) return beside;
  const std::vector<std::string> folders =
      absl::StrSplit(Environment("PATH"), ':', absl::SkipEmpty());
  for (const fs::path folder : folders) {
    if (IsProgram(folder / "theod")) return folder / "theod";
  }
  return absl::NotFoundError("theod is neither beside this program nor on PATH: set $THEOD");
}

// $TMPDIR, where a socket below it has an address that is short and needs no escaping.
std::string TemporaryFolder() {
  const std::string folder = Environment("TMPDIR");
  const bool plain = std::ranges::all_of(
      folder, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/._-", c); });
  const bool usable = plain && folder.starts_with('/') && folder.size() <= kMaxTemporaryFolderBytes;
  return usable ? folder : "/tmp";
}

class Pipe {
 public:
  Pipe() = default;
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    CloseReadEnd();
    CloseWriteEnd();
  }

  bool Open() { return pipe2(ends_, O_CLOEXEC) == 0; }
  int read_end() const { return ends_[0]; }
  int write_end() const { return ends_[1]; }
  void CloseReadEnd() { Close(ends_[0]); }
  void CloseWriteEnd() { Close(ends_[1]); }

 private:
  static void Close(int& end) {
    if (end >= 0) close(std::exchange(end, -1));
  }

  int ends_[2] = {-1, -1};
};

absl::StatusOr<pid_t> Spawn(std::vector<std::string> command, int input, int output) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  // In a session of its own, it survives a signal to our process group and can clean up.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = -1;
  const int error = posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return SystemError("start " + command[0], error);
  return pid;
}

absl::Status AwaitReadyLine(int output, const std::string& program, milliseconds timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  std::string text;
  while (!(absl::StrContains(text, "theod ready ") && text.ends_with('\n'))) {
    const milliseconds left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) {
      return absl::DeadlineExceededError(
          absl::StrCat(program, " was not ready within ", timeout.count(), " ms"));
    }
    pollfd wanted = {.fd = output, .events = POLLIN};
    if (poll(&wanted, 1, static_cast<int>(std::min(left, kStopTimeout).count())) <= 0) continue;
    char buffer[256];
    const ssize_t count = read(output, buffer, sizeof buffer);
    if (count == 0) return absl::UnavailableError(program + " ended before it was ready");
    if (count > 0) text.append(buffer, count);
  }
  return absl::OkStatus();
}

// Kills the process if it has not ended by itself within `timeout`.
void Reap(pid_t pid, milliseconds timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (waitpid(pid, nullptr, WNOHANG) == 0) {
    if (Clock::now() >= deadline) kill(pid, SIGKILL);
    std::this_thread::sleep_for(milliseconds(1));
  }
}

}  // namespace

struct PrivateDaemon::State {
  ~State() {
    lifeline.CloseWriteEnd();
    if (pid > 0) Reap(pid, ready ? kStopTimeout : milliseconds(0));
    std::error_code ignored;
    if (!folder.empty()) fs::remove_all(folder, ignored);
  }

  // The daemon's standard input. The kernel closes our end however we die, and the daemon exits.
  Pipe lifeline;
  Pipe output;
  fs::path folder;
  pid_t pid = -1;
  bool ready = false;
};

absl::StatusOr<PrivateDaemon> PrivateDaemon::Start(const PrivateDaemonOptions& options) {
  const absl::StatusOr<fs::path> program =
      options.program.empty() ? FindProgram() : absl::StatusOr<fs::path>(options.program);
  if (!program.ok()) return program.status();

  PrivateDaemon daemon(std::make_unique<State>());
  State& state = *daemon.state_;
  if (!state.lifeline.Open() || !state.output.Open()) return SystemError("make a pipe", errno);
  const std::string parent = TemporaryFolder();
  std::string folder = parent + "/theo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    const int error = errno;
    return SystemError("make a folder in " + parent, error);
  }
  state.folder = folder;

  std::vector<std::string> command = {*program, "--private", "--listen", daemon.address()};
  command.insert(command.end(), options.arguments.begin(), options.arguments.end());
  const auto pid = Spawn(std::move(command), state.lifeline.read_end(), state.output.write_end());
  if (!pid.ok()) return pid.status();
  state.pid = *pid;
  state.lifeline.CloseReadEnd();
  state.output.CloseWriteEnd();

  absl::Status ready = AwaitReadyLine(state.output.read_end(), *program, options.start_timeout);
  if (!ready.ok()) return ready;
  state.ready = true;
  return daemon;
}

PrivateDaemon::PrivateDaemon(std::unique_ptr<State> state) : state_(std::move(state)) {}
PrivateDaemon::PrivateDaemon(PrivateDaemon&&) noexcept = default;
PrivateDaemon& PrivateDaemon::operator=(PrivateDaemon&&) noexcept = default;
PrivateDaemon::~PrivateDaemon() = default;

std::string PrivateDaemon::address() const {
  return "unix:" + (state_->folder / "theod.sock").string();
}

ConnectOptions PrivateDaemon::connect_options() const { return {.address = address()}; }
pid_t PrivateDaemon::pid() const { return state_->pid; }

}  // namespace theo
