#include "client/connections/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include "client/connections/deadline.h"

namespace leasehold::client {

Socket::Socket(const Address& address, Milliseconds timeout)
    : address_{address}, timeout_{std::min(timeout, kLongestWait)} {
  int error = 0;
  if (address.is_unix_socket()) {
    sockaddr_un peer{.sun_family = AF_UNIX};
    address.host.copy(peer.sun_path, sizeof peer.sun_path - 1);
    error = connect_to(&peer, sizeof peer, AF_UNIX);
  } else {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const std::string port = std::to_string(address.port);
    if (const int code = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
      fail(std::string{"cannot resolve the host: "} + gai_strerror(code));
    }
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner{found, freeaddrinfo};
    for (const addrinfo* peer = found; peer && !descriptor_; peer = peer->ai_next) {
      error = connect_to(peer->ai_addr, peer->ai_addrlen, peer->ai_family);
    }
    const int on = 1;
    if (error == 0) setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  if (error != 0) fail("cannot connect: " + std::system_category().message(error));
}

int Socket::connect_to(const void* peer, std::size_t size, int family) {
  descriptor_ = Descriptor{socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!descriptor_) return errno;
  if (connect(descriptor_.get(), static_cast<const sockaddr*>(peer),
              static_cast<socklen_t>(size)) == 0) {
    return 0;
  }
  int error = errno == EINPROGRESS ? await(POLLOUT, timeout_) : errno;
  socklen_t length = sizeof error;
  if (error == 0) getsockopt(descriptor_.get(), SOL_SOCKET, SO_ERROR, &error, &length);
  if (error != 0) descriptor_ = {};
  return error;
}

int Socket::await(short events, Milliseconds max_wait) const {
  const Instant deadline = now() + max_wait;
  pollfd watched{.fd = descriptor_.get(), .events = events};
  while (true) {
    const int ready = poll(&watched, 1, static_cast<int>(time_until(deadline).count()));
    if (ready >= 0) return ready == 0 ? ETIMEDOUT : 0;
    if (errno != EINTR) return errno;
  }
}

void Socket::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (const int error = errno == EAGAIN ? await(POLLOUT, timeout_) : errno) {
      fail("cannot send: " + std::system_category().message(error));
    }
  }
}

std::size_t Socket::receive(std::span<char> space, Milliseconds grace) {
  int error = EAGAIN;
  while (error == EAGAIN) {
    error = await(POLLIN, timeout_ + grace);
    if (error != 0) break;
    const ssize_t received = recv(descriptor_.get(), space.data(), space.size(), 0);
    if (received > 0) return received;
    if (received == 0) fail("the server closed the connection");
    error = errno;
  }
  fail("no reply: " + std::system_category().message(error));
}

bool Socket::is_quiet() const { return await(POLLIN, Milliseconds{0}) == ETIMEDOUT; }

void Socket::fail(const std::string& cause) const {
  throw Unavailable{address_.text + ": " + cause};
}

}  // namespace leasehold::client
