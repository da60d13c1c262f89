#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "leasehold/error.h"

namespace leasehold::client {

using Milliseconds = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;

// How misses are filled. Every reader and writer of a key must use the same one.
// docs/strategies.md says what each guarantees.
enum class Strategy {
  leases,          // Needs leasehold-server, on either port. The rest do not.
  meta_leases,     // memcached's `mg N`. Not over redis://.
  redis_token,     // A token stored in the key. Only over redis://.
  lock_key,        // A second key, taken with set-if-absent.
  version_check,   // Loaders and invalidations give versions, which are compared on write.
  versioned_keys,  // Values live under a generation that each invalidation replaces.
  plain,           // Get, load, set.
};

// The enumerator's own spelling.
[[nodiscard]] std::string_view to_string(Strategy strategy);

struct Tls {
  std::string ca_file;           // Empty: the system's authorities.
  std::string certificate_file;  // With key_file, for servers that ask for a client certificate.
  std::string key_file;
  std::string server_name;  // What the certificate must name. Empty: the host in the address.
};

struct Options {
  // `host`, `host:port`, `[::1]:port`, `/path/of/socket`, or any of them after `redis://`.
  // There a host or port may be followed by `/` and the number of a database.
  // Keys are spread by ketama, and a dead server's keys are never moved to another.
  std::vector<std::string> servers{"127.0.0.1:11211"};
  Strategy strategy = Strategy::leases;

  std::string user;  // Login is sent when there is a password.
  std::string password;
  std::optional<Tls> tls;

  Milliseconds timeout{1000};        // To connect, and for any silence in an exchange.
  Milliseconds retry_pause{100};     // Between tries of a server that failed.
  int invalidation_attempts = 3;     // Before Unavailable is thrown.
  std::size_t max_connections = 64;  // To each server; opened as needed.
  std::size_t max_fallbacks = 16;    // Loads at once that the cache did not ask for.
  bool coalesce = true;              // Callers of one key share waits and loads.

  // Told of each failure that a call survived. Called on the caller's thread; must not throw.
  std::function<void(const Error&)> on_error;

  // A connection older than this is not used again, so that a name which moves is followed.
  Milliseconds max_connection_age{60'000};
  // Invalidations kept for a server that missed them. Zero: the caller sends them again itself.
  std::size_t max_undelivered = 100'000;
};

struct ReadOptions {
  Seconds ttl{300};         // Zero: no expiry.
  Seconds missing_ttl{30};  // For "no such row".
  double jitter = 0.1;      // Each TTL is cut by a random share, up to this.

  // How long to wait for another caller's load before falling back to the source. A fallback may
  // wait as long again for one of the max_fallbacks to end.
  Milliseconds wait{1000};
  // How long this caller's load may keep others waiting. Zero: the server's policy, or 5 s.
  Seconds lease_lifetime{0};

  // Stale copies need Strategy::leases; early refresh needs that or meta_leases.
  Milliseconds accept_stale{0};    // Take a copy up to this old while another caller loads.
  Milliseconds stale_on_error{0};  // Take a copy up to this old instead of the loader's exception.
  Seconds refresh_within{0};       // One caller reloads a value that has less than this to live.
};

struct Invalidation {
  // Fills of a lower version are refused. Used by `leases`, required by `version_check`, and
  // ignored by the other strategies.
  std::optional<std::uint64_t> version;
  // Loads that begin within this time store nothing. Needs Strategy::leases.
  Milliseconds embargo{0};
};

}  // namespace leasehold::client
