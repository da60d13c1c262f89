#include "client/connections/connection.h"

#include <array>
#include <utility>

namespace leasehold::client {

Connection::Connection(const Address& address, Milliseconds timeout, const TlsContext* tls)
    : socket_{address, timeout} {
  if (tls) tls_.emplace(*tls, socket_);
}

void Connection::send(std::string_view bytes) { tls_ ? tls_->send(bytes) : socket_.send(bytes); }

void Connection::receive(Milliseconds grace) {
  std::array<char, 32768> space;
  const std::size_t count = tls_ ? tls_->receive(space, grace) : socket_.receive(space, grace);
  input_.erase(0, std::exchange(read_, 0));
  input_.append(space.data(), count);
}

std::string_view Connection::read_line(Milliseconds grace) {
  constexpr std::size_t kLongestLine = 65536;
  std::size_t length = 0;
  while ((length = unread().find('\n')) == std::string_view::npos) {
    if (unread().size() > kLongestLine) fail("a reply line has no end");
    receive(grace);
  }
  std::string_view line = unread().substr(0, length);
  read_ += length + 1;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

// The result grows as bytes arrive, so a wrong count cannot claim memory by itself.
std::string Connection::read_exactly(std::size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    if (unread().empty()) receive({});
    const std::string_view part = unread().substr(0, count - bytes.size());
    bytes += part;
    read_ += part.size();
  }
  return bytes;
}

std::string_view Connection::read_some(Milliseconds grace) {
  if (unread().empty()) receive(grace);
  const std::string_view bytes = unread();
  read_ = input_.size();
  return bytes;
}

}  // namespace leasehold::client
