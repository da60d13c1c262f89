#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "client/connections/socket.h"

namespace leasehold::client {

// The certificates of a client. Thread-safe.
class TlsContext {
 public:
  // Throws std::invalid_argument for a file that cannot be used.
  explicit TlsContext(const Tls& options);

 private:
  friend class TlsStream;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
  std::string server_name_;
};

// TLS over a Socket, with the peer verified. OpenSSL works on memory and the Socket does the I/O,
// so its time-outs hold and no SIGPIPE is raised.
class TlsStream {
 public:
  TlsStream(const TlsContext& context, Socket& socket);

  void send(std::string_view bytes);
  [[nodiscard]] std::size_t receive(std::span<char> space, Milliseconds grace);

 private:
  // Repeats an OpenSSL call until it succeeds, moving bytes as it asks.
  template <class Call>
  void drive(Call call, Milliseconds grace);

  Socket& socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> session_;
};

}  // namespace leasehold::client
