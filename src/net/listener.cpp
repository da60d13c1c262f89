#include "net/listener.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace leasehold::net {
namespace {

template <typename Address>
const Address& view_as(const Endpoint& endpoint) {
  return *reinterpret_cast<const Address*>(&endpoint.storage);
}

Descriptor open_stream(int family) {
  return Descriptor{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

void enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  checked(setsockopt(socket.get(), level, option, &on, sizeof(on)), "cannot set a socket option");
}

[[noreturn]] void cannot_listen(const std::string& address, int error) {
  throw std::system_error(error, std::generic_category(), "cannot listen on " + address);
}

Listener bind_tcp(const Endpoint& endpoint, int backlog) {
  Descriptor socket = open_stream(endpoint.family());
  if (socket) {
    enable(socket, SOL_SOCKET, SO_REUSEADDR);
    // Accepted sockets inherit these two.
    enable(socket, SOL_SOCKET, SO_KEEPALIVE);
    enable(socket, IPPROTO_TCP, TCP_NODELAY);
    if (endpoint.family() == AF_INET6) enable(socket, IPPROTO_IPV6, IPV6_V6ONLY);
  }
  if (!socket || bind(socket.get(), endpoint.raw(), endpoint.size) < 0 ||
      listen(socket.get(), backlog) < 0) {
    const int error = errno;
    cannot_listen(endpoint.to_string(), error);
  }
  Listener listener{std::move(socket), {}};
  getsockname(listener.socket.get(), listener.endpoint.raw(), &listener.endpoint.size);
  return listener;
}

bool is_abandoned_socket(const std::string& path, const Endpoint& endpoint) {
  struct stat status{};
  if (lstat(path.c_str(), &status) < 0 || !S_ISSOCK(status.st_mode)) return false;
  const Descriptor probe = open_stream(AF_UNIX);
  return connect(probe.get(), endpoint.raw(), endpoint.size) < 0 && errno == ECONNREFUSED;
}

}  // namespace

std::string Endpoint::to_string() const {
  if (family() == AF_UNIX) return view_as<sockaddr_un>(*this).sun_path;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(raw(), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = host.data();
  return (family() == AF_INET6 ? "[" + name + "]" : name) + ":" + port.data();
}

bool Endpoint::is_local() const {
  if (family() == AF_INET) {
    return ntohl(view_as<sockaddr_in>(*this).sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return family() == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&view_as<sockaddr_in6>(*this).sin6_addr);
}

std::vector<Listener> listen_tcp(const std::string& host, std::uint16_t port, int backlog) {
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = getaddrinfo(host.empty() ? nullptr : host.c_str(),
                                 std::to_string(port).c_str(), &hints, &found);
  if (status != 0) {
    throw std::runtime_error("cannot listen on " + host + ": " + gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> matches(found, freeaddrinfo);

  std::vector<Listener> listeners;
  for (const addrinfo* match = found; match != nullptr; match = match->ai_next) {
    Endpoint endpoint{.size = match->ai_addrlen};
    std::memcpy(&endpoint.storage, match->ai_addr, match->ai_addrlen);
    const bool repeated = std::ranges::any_of(listeners, [&](const Listener& bound) {
      return bound.endpoint.to_string() == endpoint.to_string();
    });
    if (repeated) continue;
    try {
      listeners.push_back(bind_tcp(endpoint, backlog));
    } catch (const std::system_error& error) {
      // `localhost` names ::1 even on a machine without IPv6.
      const bool not_here = error.code() == std::errc::address_not_available ||
                            error.code() == std::errc::address_family_not_supported;
      if (!not_here || (listeners.empty() && match->ai_next == nullptr)) throw;
    }
  }
  return listeners;
}

Listener listen_unix(const std::string& path, unsigned permissions, int backlog) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(address.sun_path)) cannot_listen(path, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  Endpoint endpoint{.size = sizeof(address)};
  std::memcpy(&endpoint.storage, &address, sizeof(address));

  if (is_abandoned_socket(path, endpoint)) unlink(path.c_str());
  // Nobody can connect before listen(), so the permissions are in place in time.
  Descriptor socket = open_stream(AF_UNIX);
  if (!socket || bind(socket.get(), endpoint.raw(), endpoint.size) < 0 ||
      chmod(path.c_str(), permissions) < 0 || listen(socket.get(), backlog) < 0) {
    cannot_listen(path, errno);
  }
  return {std::move(socket), endpoint};
}

}  // namespace leasehold::net
