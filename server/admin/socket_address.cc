#include "server/admin/socket_address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/admin/descriptor.h"

namespace theo::admin {
namespace {

bool IsLoopback(const SocketAddress::Endpoint& endpoint) {
  if (endpoint.storage.ss_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in&>(endpoint.storage).sin_addr.s_addr) >> 24 ==
           IN_LOOPBACKNET;
  }
  return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(endpoint.storage).sin6_addr);
}

}  // namespace

absl::StatusOr<SocketAddress> SocketAddress::Resolve(const std::string& text) {
  SocketAddress address;
  absl::string_view rest = text;
  if (absl::ConsumePrefix(&rest, "unix:")) {
    absl::ConsumePrefix(&rest, "//");
    Endpoint endpoint = {.size = sizeof(sockaddr_un)};
    auto& local = reinterpret_cast<sockaddr_un&>(endpoint.storage);
    if (rest.empty() || rest.size() >= sizeof(local.sun_path)) {
      return absl::InvalidArgumentError(
          absl::StrCat("a socket's path has 1 to ", sizeof(local.sun_path) - 1, " bytes"));
    }
    local.sun_family = AF_UNIX;
    rest.copy(local.sun_path, rest.size());
    address.path_ = std::string(rest);
    address.endpoints_ = {endpoint};
    return address;
  }

  const size_t colon = rest.rfind(':');
  int port = 0;
  if (colon == 0 || colon == absl::string_view::npos ||
      !absl::SimpleAtoi(rest.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return absl::InvalidArgumentError("an address is host:port or unix:PATH");
  }
  address.host_ =
      std::string(absl::StripSuffix(absl::StripPrefix(rest.substr(0, colon), "["), "]"));
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host_.c_str(), nullptr, &hints, &found); error != 0) {
    return absl::InvalidArgumentError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    const auto same = [entry](const Endpoint& other) {
      return std::memcmp(other.get(), entry->ai_addr, entry->ai_addrlen) == 0;
    };
    if (std::any_of(address.endpoints_.begin(), address.endpoints_.end(), same)) continue;
    Endpoint& endpoint = address.endpoints_.emplace_back(Endpoint{.size = entry->ai_addrlen});
    std::memcpy(&endpoint.storage, entry->ai_addr, entry->ai_addrlen);
  }
  address.SetPort(port);
  return address;
}

bool SocketAddress::IsLocal() const {
  return is_unix() || std::all_of(endpoints_.begin(), endpoints_.end(), IsLoopback);
}

// IPv4 and IPv6 keep the port in the same place.
void SocketAddress::SetPort(int port) {
  port_ = port;
  for (Endpoint& endpoint : endpoints_)
    reinterpret_cast<sockaddr_in&>(endpoint.storage).sin_port = htons(port);
}

std::string SocketAddress::ToString() const {
  if (is_unix()) return absl::StrCat("unix:", path_);
  return host_.find(':') == std::string::npos ? absl::StrCat(host_, ":", port_)
                                              : absl::StrCat("[", host_, "]:", port_);
}

absl::Status ReclaimSocketPath(const SocketAddress& address) {
  struct stat file{};
  if (lstat(address.path().c_str(), &file) != 0) return absl::OkStatus();
  if (!S_ISSOCK(file.st_mode))
    return absl::AlreadyExistsError("the path exists and is not a socket");
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const SocketAddress::Endpoint& endpoint = address.endpoints().front();
  if (connect(probe.get(), endpoint.get(), endpoint.size) == 0 || errno == EAGAIN) {
    return absl::AlreadyExistsError("the socket is in use, perhaps by another theod");
  }
  if (errno != ECONNREFUSED || unlink(address.path().c_str()) != 0)
    return absl::UnavailableError(std::strerror(errno));
  return absl::OkStatus();
}

}  // namespace theo::admin
