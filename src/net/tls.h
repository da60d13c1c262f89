#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "net/driver.h"

struct ssl_st;
struct ssl_ctx_st;

namespace leasehold::net {

struct TlsOptions {
  std::string certificate_chain;  // PEM files.
  std::string private_key;        // Empty: in the chain's file.
  std::string authorities;        // Who signs client certificates.
  bool request_certificate = false;
  bool require_certificate = false;
  std::string ciphers;
  bool only_tls13 = false;
};

// A server's certificates and rules. Thread-safe. Its streams may outlive it.
class TlsContext {
 public:
  explicit TlsContext(const TlsOptions& options);  // Throws std::runtime_error naming the file.

 private:
  friend class TlsStream;
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

// The server's end of TLS on a non-blocking socket, which OpenSSL reads and writes itself. The
// process must ignore SIGPIPE.
class TlsStream {
 public:
  static constexpr std::size_t kRecordBytes = 16384;

  TlsStream(const TlsContext& context, int descriptor);

  // Continues the handshake, or reads one record into `room`, which holds kRecordBytes. The event
  // is data, end or error, or else what to wait for: readable or writable.
  [[nodiscard]] Event read(std::span<char> room);
  // What is not taken must be offered again, in pieces no shorter.
  void write(Send& send);
  // Tells the peer that nothing was cut off, if the socket has room.
  void send_close_notify();

  // From the socket, with those of a record that is not yet whole.
  [[nodiscard]] std::uint64_t bytes_received() const;
  [[nodiscard]] bool established() const { return established_; }
  // Whether the last read had to write, and the socket was full.
  [[nodiscard]] bool awaits_writable() const { return awaits_writable_; }
  // Why the stream failed, if the fault was in TLS itself.
  [[nodiscard]] const char* failure() const { return failure_; }

 private:
  [[nodiscard]] Event::Kind classify_error();

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  int descriptor_;
  bool established_ = false;
  bool awaits_writable_ = false;
  bool broken_ = false;
  const char* failure_ = nullptr;
};

}  // namespace leasehold::net
