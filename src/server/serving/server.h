#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "advice/evidence.h"
#include "cache/cache.h"
#include "model/clock.h"
#include "model/report.h"
#include "protocol/redis/statistics.h"
#include "server/config/settings.h"

namespace leasehold::server {

using StatPairs = std::vector<std::pair<std::string, std::string>>;

// What the server asks of the program around it. Called from any worker thread, several at once,
// with no lock held, so a hook may call the Server's const members. Any may be left empty.
struct Hooks {
  // The answer to `stats <group>`, where the group may be empty; nothing for an unknown group.
  // `stats reset` and `stats cachedump` are answered by the server itself.
  std::function<std::optional<StatPairs>(std::string_view group)> stats;
  // The Redis port's INFO, and all that its CONFIG GET can match.
  std::function<std::string(redis::Words sections)> redis_info;
  std::function<StatPairs()> redis_config;
  // When set, nothing is served before a login that this accepts.
  std::function<bool(std::string_view user, std::string_view password)> login;
  std::function<void(const Incident&)> incident;
  // One line for the log. Trouble that can repeat, such as a failed handshake, is rate-limited.
  std::function<void(std::string_view)> warn;
};

// Named as in `stats`.
struct ServerStats {
  std::uint64_t curr_connections = 0;
  std::uint64_t total_connections = 0;
  std::uint64_t rejected_connections = 0;        // At -c.
  std::uint64_t listen_disabled_num = 0;         // Pauses for want of file descriptors.
  std::uint64_t time_in_listen_disabled_us = 0;  // Of the pauses that have ended.
  bool accepting_conns = true;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t conn_yields = 0;  // Turns given up so that other connections were served.
  std::uint64_t idle_kicks = 0;
  std::uint64_t buffer_kicks = 0;  // Stuck connections closed to keep within the buffer budget.
  std::uint64_t buffer_bytes = 0;  // Held for connections now, outside the cache.
  std::uint64_t buffer_limit_bytes = 0;
  std::uint64_t auth_cmds = 0;
  std::uint64_t auth_errors = 0;
  std::uint64_t ssl_handshake_errors = 0;
  std::uint64_t time_since_server_cert_refresh = 0;  // In seconds.
};

struct ConnectionInfo {
  int descriptor = -1;
  std::string address;  // As memcached: `tcp:127.0.0.1:5000`, `tcp6:[::1]:5000`, `unix:/path`.
  std::string listen_address;  // Empty for a listener.
  std::string_view state;      // conn_listening, conn_waiting, conn_nread, conn_mwrite, conn_parked
  std::uint64_t idle_seconds = 0;
};

// Serves a cache over sockets. The cache and the clock must outlive it.
class Server {
 public:
  // Binds every address and reads the TLS files, but starts no thread: the caller may still drop
  // privileges and fork. Throws std::runtime_error with one line for the user.
  Server(Settings settings, cache::Cache& cache, const Clock& clock);
  ~Server();  // Stops.
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Starts the workers, which inherit the caller's signal mask, and returns once they serve.
  // Throws std::runtime_error, as when `--io uring` is refused. SIGPIPE must be ignored.
  void start(Hooks hooks);
  // Answers parked readers, sends what is pending (for a second at most) and joins the workers.
  void stop();

  // The rest is thread-safe once start() has returned, inside hooks, and during stop().

  // Reads the TLS files again, for new connections. If it throws, the old ones stay in force.
  void reload_tls();

  // Why a new client would not be served now. Empty if it would.
  [[nodiscard]] std::string why_not_ready() const;

  [[nodiscard]] const Settings& settings() const;
  // What was bound for each protocol, for people: `127.0.0.1:11211`, `[::1]:11211`,
  // `/run/leasehold.sock`.
  [[nodiscard]] std::vector<std::string> addresses() const;
  [[nodiscard]] std::vector<std::string> redis_addresses() const;
  [[nodiscard]] bool serves_plaintext_beyond_loopback() const;
  [[nodiscard]] std::string_view io_backend() const;  // `uring` or `epoll`, once started.
  [[nodiscard]] std::uint64_t run_id() const;         // Random, so that clients notice a restart.
  [[nodiscard]] unsigned verbosity() const;
  [[nodiscard]] ServerStats stats() const;
  [[nodiscard]] redis::Totals redis_stats() const;
  [[nodiscard]] std::vector<advice::Notice> shortages() const;
  [[nodiscard]] std::vector<ConnectionInfo> connections() const;  // Listeners first.

  // How many file descriptors a server with these settings may need.
  [[nodiscard]] static std::size_t descriptors_needed(const Settings& settings);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace leasehold::server
