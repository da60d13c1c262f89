#include "server/serving/server.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <random>
#include <stdexcept>

#include "net/acceptor.h"
#include "net/listener.h"
#include "net/tls.h"
#include "server/serving/client_list.h"
#include "server/serving/recurring_warning.h"
#include "server/serving/shared_state.h"
#include "server/serving/worker.h"

namespace leasehold::server {
namespace {

std::uint64_t draw_run_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{}(device);
}

memcached::Wire wire_of(WireProtocol protocol) {
  if (protocol == WireProtocol::automatic) return memcached::Wire::automatic;
  return protocol == WireProtocol::text ? memcached::Wire::text : memcached::Wire::binary;
}

// Each has its own ticket keys, so a session begun where no certificate is asked for cannot be
// resumed where one is required.
using TlsContexts = std::map<ListenTls, std::shared_ptr<const net::TlsContext>>;

TlsContexts load_tls(const TlsSettings& tls) {
  const auto load = [&](ClientCertificates certificates) {
    return std::make_shared<const net::TlsContext>(
        net::TlsOptions{.certificate_chain = tls.certificate_chain,
                        .private_key = tls.private_key,
                        .authorities = tls.authorities,
                        .request_certificate = certificates == ClientCertificates::request,
                        .require_certificate = certificates >= ClientCertificates::require,
                        .ciphers = tls.ciphers,
                        .only_tls13 = tls.only_tls13});
  };
  return {{ListenTls::standard, load(tls.client_certificates)},
          {ListenTls::basic, load(ClientCertificates::ignore)},
          {ListenTls::mutual, load(ClientCertificates::require)}};
}

// One worker's share. docs/limits.md gives the sum.
std::size_t budget_of(const Settings& settings) {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20;
  return std::max((settings.memory_bytes / 16 + 2 * kMebibyte) / settings.threads, kMebibyte);
}

std::string with_scheme(const net::Endpoint& listener, const std::string& address) {
  if (listener.family() == AF_UNIX) return "unix:" + listener.to_string();
  return (listener.family() == AF_INET6 ? "tcp6:" : "tcp:") + address;
}

std::string_view state_of(net::Activity activity) {
  constexpr std::array<std::string_view, 4> kStates{"conn_waiting", "conn_nread", "conn_mwrite",
                                                    "conn_parked"};
  return kStates[static_cast<std::size_t>(activity)];
}

}  // namespace

// How one listener's connections are served.
struct ListenerRules {
  ListenTls tls;
  WireProtocol protocol;
  memcached::ParserOptions parsing;  // Set when the server starts.

  [[nodiscard]] bool encrypted() const { return tls != ListenTls::none; }
  [[nodiscard]] bool is_redis() const { return protocol == WireProtocol::redis; }
};

struct Server::Parts {
  Parts(Settings settings, cache::Cache& cache, const Clock& clock)
      : redis(cache, {settings.memory_bytes, settings.flush_enabled, settings.dump_enabled}),
        shared{std::move(settings), cache, clock, redis.host} {}

  void listen(const ListenAddress& address);
  [[nodiscard]] std::vector<std::string> addresses(bool of_redis) const;
  [[nodiscard]] redis::Hooks redis_hooks();
  [[nodiscard]] redis::Totals redis_totals() const;

  void start_workers(net::Backend kind);
  void stop_workers();
  void admit(Descriptor socket, const net::Endpoint& peer, std::size_t listener);
  [[nodiscard]] std::size_t session_count() const;
  [[nodiscard]] bool is_full() const { return session_count() >= shared.settings.max_connections; }
  [[nodiscard]] std::string why_full() const;
  [[nodiscard]] ServerStats totals() const;

  const std::uint64_t run_id = draw_run_id();
  RedisPort redis;
  SharedState shared;
  std::vector<net::Listener> listeners;
  std::vector<ListenerRules> rules;  // By listener.
  std::vector<std::unique_ptr<Worker>> workers;
  net::Backend backend = net::Backend::epoll;
  Published<bool> stopping;

  mutable std::mutex mutex;
  TlsContexts tls;                                // Guarded by mutex.
  Instant tls_loaded_at = shared.clock.now().at;  // Guarded by mutex.
  ServerStats at_reset;                           // Guarded by mutex.
  redis::Totals redis_at_reset;                   // Guarded by mutex.

  // Written by the acceptor's thread.
  Published<std::uint64_t> admitted;
  Published<std::uint64_t> rejected;
  Published<std::uint64_t> pauses;
  Published<std::uint64_t> paused_us;
  Instant paused_at;
  Published<bool> accepting{true};
  RecurringWarning full{shared};
  RecurringWarning paused{shared};
  std::optional<net::Acceptor> acceptor;
};

void Server::Parts::listen(const ListenAddress& address) {
  const Settings& chosen = shared.settings;
  for (net::Listener& listener : net::listen_tcp(address.host, address.port, chosen.backlog)) {
    listeners.push_back(std::move(listener));
    rules.push_back(
        {chosen.tls ? address.tls : ListenTls::none, address.protocol.value_or(chosen.protocol)});
  }
}

std::vector<std::string> Server::Parts::addresses(bool of_redis) const {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < listeners.size(); ++index) {
    if (rules[index].is_redis() == of_redis) names.push_back(listeners[index].endpoint.to_string());
  }
  return names;
}

redis::Hooks Server::Parts::redis_hooks() {
  const Hooks& hooks = shared.hooks;
  return {.login = hooks.login,
          .info = hooks.redis_info,
          .config = hooks.redis_config,
          .stats = hooks.stats,
          .list_clients =
              [this](std::span<const cache::CallerId> ids) {
                return list_redis_clients(workers, listeners, ids, shared.clock.now().at);
              },
          .reset_stats = shared.reset_stats,
          .warn = hooks.warn};
}

redis::Totals Server::Parts::redis_totals() const {
  redis::Totals sum{redis.host.commands};
  for (const auto& worker : workers) sum.add(worker->counters().redis);
  return sum;
}

void Server::Parts::start_workers(net::Backend kind) {
  backend = kind;
  const net::LoopOptions options{kind, budget_of(shared.settings), shared.settings.idle_timeout};
  try {
    for (const auto& worker : workers) worker->start(options);
  } catch (const std::system_error&) {
    stop_workers();
    throw;
  }
}

void Server::Parts::stop_workers() {
  for (const auto& worker : workers) worker->ask_to_stop();
  for (const auto& worker : workers) worker->join();
}

void Server::Parts::admit(Descriptor socket, const net::Endpoint& peer, std::size_t listener) {
  const ListenerRules& rule = rules[listener];
  if (is_full()) {
    rejected.add();
    const std::string_view refusal = rule.is_redis() ? "-ERR max number of clients reached\r\n"
                                                     : "ERROR Too many open connections\r\n";
    if (!rule.encrypted()) send(socket.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
    return full.raise(why_full());
  }
  std::shared_ptr<const net::TlsContext> context;
  if (rule.encrypted()) {
    const std::scoped_lock lock(mutex);
    context = tls.at(rule.tls);
  }
  // Workers take turns, so a caller's number says where it is.
  admitted.add();
  const cache::CallerId id = admitted.get();
  const net::Endpoint& named = peer.family() == AF_UNIX ? listeners[listener].endpoint : peer;
  workers[id % workers.size()]->adopt(
      std::make_unique<Session>(std::move(socket), context.get(),
                                Peer{id, named.to_string(), listener, shared.clock.now().at},
                                rule.parsing, rule.is_redis() ? &redis : nullptr));
}

std::size_t Server::Parts::session_count() const {
  std::size_t count = 0;
  for (const auto& worker : workers) count += worker->session_count();
  return count;
}

std::string Server::Parts::why_full() const {
  return "refusing connections: all " + std::to_string(shared.settings.max_connections) +
         " are in use; raise -c";
}

ServerStats Server::Parts::totals() const {
  ServerStats sum{.curr_connections = session_count(),
                  .total_connections = admitted.get(),
                  .rejected_connections = rejected.get(),
                  .listen_disabled_num = pauses.get(),
                  .time_in_listen_disabled_us = paused_us.get(),
                  .accepting_conns = accepting.get(),
                  .buffer_limit_bytes = 2 * budget_of(shared.settings) * workers.size()};
  if (!shared.settings.redis_addresses.empty()) {
    sum.buffer_bytes += redis.host.memory.lent_bytes() + redis.read_ahead.held_bytes();
    sum.buffer_limit_bytes += redis.host.memory.limit_bytes() + redis.read_ahead.limit_bytes();
  }
  for (const auto& worker : workers) {
    const WorkerCounters& counters = worker->counters();
    sum.bytes_read += counters.loop.bytes_read.get();
    sum.bytes_written += counters.loop.bytes_written.get();
    sum.conn_yields += counters.yields.get();
    sum.idle_kicks += counters.loop.idle_kicks.get();
    sum.buffer_kicks += counters.loop.buffer_kicks.get();
    sum.buffer_bytes += counters.loop.buffer_bytes.get();
    sum.auth_cmds += counters.logins.get() + counters.redis.logins.get();
    sum.auth_errors += counters.refused_logins.get() + counters.redis.refused_logins.get();
    sum.ssl_handshake_errors += counters.handshake_errors.get();
  }
  return sum;
}

Server::Server(Settings settings, cache::Cache& cache, const Clock& clock)
    : parts_(std::make_unique<Parts>(std::move(settings), cache, clock)) {
  Parts& parts = *parts_;
  const Settings& chosen = parts.shared.settings;
  parts.shared.verbosity = chosen.verbosity;
  if (chosen.tls) parts.tls = load_tls(*chosen.tls);
  for (const ListenAddress& address : chosen.addresses) parts.listen(address);
  for (const ListenAddress& address : chosen.redis_addresses) parts.listen(address);
  if (!chosen.unix_path.empty()) {
    parts.listeners.push_back(net::listen_unix(chosen.unix_path, chosen.unix_mask, chosen.backlog));
    parts.rules.push_back({ListenTls::none, chosen.protocol});
  }
}

Server::~Server() { stop(); }

void Server::start(Hooks hooks) {
  Parts& parts = *parts_;
  SharedState& shared = parts.shared;
  const Settings& chosen = shared.settings;
  shared.parsing = {chosen.max_item_bytes, wire_of(chosen.protocol), hooks.login,
                    store::kMaxTailBytes};
  for (ListenerRules& rule : parts.rules) {
    rule.parsing = shared.parsing;
    rule.parsing.wire = wire_of(rule.protocol);
  }
  shared.hooks = std::move(hooks);
  shared.wake = [&parts](std::span<const cache::CallerId> callers) {
    for (const cache::CallerId id : callers) parts.workers[id % parts.workers.size()]->wake(id);
  };
  shared.reload_tls = [this] { reload_tls(); };
  shared.reset_stats = [&parts] {
    parts.shared.cache.reset_stats();
    const std::scoped_lock lock(parts.mutex);
    parts.at_reset = parts.totals();
    parts.redis_at_reset = parts.redis_totals();
  };
  parts.redis.host.hooks = parts.redis_hooks();

  for (unsigned index = 0; index < chosen.threads; ++index) {
    parts.workers.push_back(std::make_unique<Worker>(shared, index));
  }
  try {
    parts.start_workers(chosen.io == IoBackend::epoll ? net::Backend::epoll : net::Backend::uring);
  } catch (const std::system_error&) {
    if (chosen.io != IoBackend::automatic) throw;
    parts.start_workers(net::Backend::epoll);
  }

  const auto admit = [&parts](Descriptor socket, const net::Endpoint& peer, std::size_t listener) {
    parts.admit(std::move(socket), peer, listener);
  };
  const auto note_pause = [&parts](std::error_code cause) {
    parts.accepting.set(!cause);
    const Instant now = parts.shared.clock.now().at;
    if (!cause) return parts.paused_us.add((now - parts.paused_at) / std::chrono::microseconds{1});
    parts.paused_at = now;
    parts.pauses.add();
    parts.paused.raise("new connections must wait: " + cause.message());
  };
  parts.acceptor.emplace(parts.listeners, chosen.spare_descriptors,
                         net::Acceptor::Handlers{admit, note_pause});
}

void Server::stop() {
  Parts& parts = *parts_;
  if (!parts.acceptor) return;
  parts.stopping.set(true);
  parts.acceptor.reset();
  // Newcomers are refused from here on, instead of waiting in a backlog that nobody reads.
  for (const net::Listener& listener : parts.listeners) shutdown(listener.socket.get(), SHUT_RDWR);
  if (!settings().unix_path.empty()) unlink(settings().unix_path.c_str());
  parts.stop_workers();
}

void Server::reload_tls() {
  if (!settings().tls) return;
  auto fresh = load_tls(*settings().tls);
  const std::scoped_lock lock(parts_->mutex);
  parts_->tls = std::move(fresh);
  parts_->tls_loaded_at = parts_->shared.clock.now().at;
}

std::string Server::why_not_ready() const {
  if (parts_->stopping.get()) return "stopping";
  if (!parts_->accepting.get())
    return "new connections must wait: out of file descriptors or memory";
  return parts_->is_full() ? parts_->why_full() : "";
}

const Settings& Server::settings() const { return parts_->shared.settings; }

std::vector<std::string> Server::addresses() const { return parts_->addresses(false); }
std::vector<std::string> Server::redis_addresses() const { return parts_->addresses(true); }

bool Server::serves_plaintext_beyond_loopback() const {
  for (std::size_t index = 0; index < parts_->listeners.size(); ++index) {
    if (!parts_->rules[index].encrypted() && !parts_->listeners[index].endpoint.is_local())
      return true;
  }
  return false;
}

std::string_view Server::io_backend() const {
  return parts_->backend == net::Backend::uring ? "uring" : "epoll";
}

std::uint64_t Server::run_id() const { return parts_->run_id; }
unsigned Server::verbosity() const { return parts_->shared.verbosity; }

std::vector<advice::Notice> Server::shortages() const {
  return parts_->shared.warning_log.shortages();
}

ServerStats Server::stats() const {
  using S = ServerStats;
  const std::scoped_lock lock(parts_->mutex);
  ServerStats stats = parts_->totals();
  for (const auto counter :
       {&S::total_connections, &S::rejected_connections, &S::listen_disabled_num,
        &S::time_in_listen_disabled_us, &S::bytes_read, &S::bytes_written, &S::conn_yields,
        &S::idle_kicks, &S::buffer_kicks, &S::auth_cmds, &S::auth_errors,
        &S::ssl_handshake_errors}) {
    stats.*counter -= parts_->at_reset.*counter;
  }
  stats.time_since_server_cert_refresh =
      (parts_->shared.clock.now().at - parts_->tls_loaded_at) / std::chrono::seconds{1};
  return stats;
}

redis::Totals Server::redis_stats() const {
  const std::scoped_lock lock(parts_->mutex);
  redis::Totals totals = parts_->redis_totals();
  totals.subtract(parts_->redis_at_reset);
  return totals;
}

std::vector<ConnectionInfo> Server::connections() const {
  std::vector<ConnectionInfo> list;
  for (const auto& [socket, endpoint] : parts_->listeners) {
    list.push_back(
        {socket.get(), with_scheme(endpoint, endpoint.to_string()), {}, "conn_listening"});
  }
  const net::Time now = parts_->shared.clock.now().at.time_since_epoch();
  for (const auto& worker : parts_->workers) {
    worker->visit_sessions([&](const Session& session) {
      const std::size_t listener = session.peer.listener;
      const auto idle = std::max(now - session.last_active(), net::Time{0});
      list.push_back({session.descriptor(),
                      with_scheme(parts_->listeners[listener].endpoint, session.peer.address),
                      list[listener].address, state_of(session.activity()),
                      static_cast<std::uint64_t>(idle / std::chrono::seconds{1})});
    });
  }
  return list;
}

std::size_t Server::descriptors_needed(const Settings& settings) {
  constexpr std::size_t kPerWorker = 3;  // Its ring or epoll instance, doorbell and alarm.
  constexpr std::size_t kSpare = 64;     // Listeners, files and the admin port's clients.
  return settings.max_connections + kPerWorker * settings.threads + kSpare;
}

}  // namespace leasehold::server
