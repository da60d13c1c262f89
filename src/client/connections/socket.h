#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "client/connections/address.h"
#include "leasehold/options.h"

namespace leasehold::client {

// A connected stream socket whose every wait is bounded. Failures throw Unavailable.
class Socket {
 public:
  // The address must outlive the socket.
  Socket(const Address& address, Milliseconds timeout);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  void send(std::string_view bytes);

  // At least one byte, within the time-out plus `grace`.
  [[nodiscard]] std::size_t receive(std::span<char> space, Milliseconds grace);

  // Whether the peer has neither closed nor sent anything.
  [[nodiscard]] bool is_quiet() const;

  [[nodiscard]] const Address& address() const { return address_; }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  // Both return zero or an errno.
  int connect_to(const void* peer, std::size_t size, int family);
  [[nodiscard]] int await(short events, Milliseconds max_wait) const;

  const Address& address_;
  Milliseconds timeout_;
  Descriptor descriptor_;
};

}  // namespace leasehold::client
