#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::server {

enum class IoBackend : std::uint8_t { automatic, uring, epoll };

// -B. With `automatic`, a connection's first byte decides between memcached's two.
enum class WireProtocol : std::uint8_t { automatic, text, binary, redis };

// In the order of ssl_verify_mode. There is no renegotiation, so the last two do the same.
enum class ClientCertificates : std::uint8_t { ignore, request, require, require_once };

// What one address does under -Z, from the least strict.
enum class ListenTls : std::uint8_t {
  none,      // `notls:`
  basic,     // `btls:` asks for no client certificate.
  standard,  // As ssl_verify_mode says.
  mutual,    // `mtls:` requires one.
};

struct ListenAddress {
  std::string host;  // A name or an IPv4 or IPv6 address, without brackets. Each match is bound.
  std::uint16_t port = 11211;
  ListenTls tls = ListenTls::standard;
  std::optional<WireProtocol> protocol;  // `proto[NAME]:`, which beats -B.
};

struct TlsSettings {
  std::string certificate_chain;  // PEM files.
  std::string private_key;        // Empty: in the chain's file.
  std::string authorities;        // Who signs client certificates.
  ClientCertificates client_certificates = ClientCertificates::ignore;
  std::string ciphers;      // An OpenSSL cipher list for TLS 1.2. Empty: OpenSSL's default.
  bool only_tls13 = false;  // Otherwise TLS 1.2 and later.
};

// How the server listens and serves. What it stores is set by cache::CacheOptions.
struct Settings {
  std::vector<ListenAddress> addresses;
  std::vector<ListenAddress> redis_addresses;  // --redis-port
  std::string unix_path;                       // -s; empty for none. Never uses TLS.
  unsigned unix_mask = 0700;                   // -a: the socket file's permissions.
  int backlog = 1024;                          // -b

  unsigned threads = 4;                  // -t
  std::size_t max_connections = 1024;    // -c
  std::size_t spare_descriptors = 0;     // Clients wait rather than take the last so many.
  std::chrono::seconds idle_timeout{0};  // 0 for none.
  IoBackend io = IoBackend::automatic;
  WireProtocol protocol = WireProtocol::automatic;
  std::optional<TlsSettings> tls;  // -Z

  std::size_t memory_bytes = std::size_t{64} << 20;   // -m; sizes the budget for socket buffers.
  std::size_t max_item_bytes = std::size_t{1} << 20;  // -I
  bool flush_enabled = true;                          // Off with -F.
  bool dump_enabled = true;                           // Off with -X.
  unsigned verbosity = 0;                             // -v; the `verbosity` command changes it.
};

}  // namespace leasehold::server
