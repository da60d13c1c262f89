#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "client/connections/deadline.h"
#include "client/connections/socket.h"
#include "client/connections/tls.h"

namespace leasehold::client {

// A buffered byte stream to a server, used by one thread at a time. Failures throw Unavailable,
// after which it must be dropped. A view it returns lasts until the next read.
class Connection {
 public:
  Connection(const Address& address, Milliseconds timeout, const TlsContext* tls);

  void send(std::string_view bytes);

  // Without its LF or CRLF. `grace` is how long the server was told it may wait.
  [[nodiscard]] std::string_view read_line(Milliseconds grace = {});
  [[nodiscard]] std::string read_exactly(std::size_t count);
  [[nodiscard]] std::string_view read_some(Milliseconds grace = {});

  // Whether it is still open, with nothing left over from an earlier exchange.
  [[nodiscard]] bool is_reusable() const { return unread().empty() && socket_.is_quiet(); }

  [[nodiscard]] Milliseconds age() const {
    return std::chrono::floor<Milliseconds>(now() - opened_);
  }

  [[nodiscard]] const Address& address() const { return socket_.address(); }
  [[noreturn]] void fail(const std::string& cause) const { socket_.fail(cause); }

 private:
  [[nodiscard]] std::string_view unread() const { return std::string_view{input_}.substr(read_); }
  void receive(Milliseconds grace);

  Instant opened_ = now();
  Socket socket_;
  std::optional<TlsStream> tls_;
  std::string input_;
  std::size_t read_ = 0;  // Bytes of input_ already returned.
};

}  // namespace leasehold::client
