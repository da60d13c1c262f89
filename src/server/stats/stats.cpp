#include "server/stats/stats.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/parse.h"
#include "monitor/escape.h"
#include "net/tls.h"
#include "protocol/memcached/reply.h"
#include "server/config/policy_settings.h"
#include "server/stats/counter_names.h"
#include "server/stats/dashboard_data.h"
#include "server/stats/redis_info.h"
#include "server/stats/stat_writer.h"
#include "server/stats/usage_exports.h"

namespace leasehold::server {
namespace {

std::string_view yes_or_no(bool condition) { return condition ? "yes" : "no"; }
std::string_view on_or_off(bool condition) { return condition ? "on" : "off"; }
std::string path_or_null(const std::string& path) {
  return path.empty() ? "NULL" : monitor::printable(path);
}
std::string dotted_seconds(timeval time) {
  return fmt::format("{}.{:06}", time.tv_sec, time.tv_usec);
}
std::string dotted_seconds(Duration time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}
std::uint64_t uptime_seconds(const Observed& observed) {
  return observed.clock.now().at.time_since_epoch().count() / 1000;
}

void write_process_stats(const Observed& observed, StatWriter& stat) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  stat("pid", getpid());
  stat("uptime", uptime_seconds(observed));
  stat("time", observed.clock.now().unix_time.count() / 1000);
  stat("version", memcached::kMemcachedVersion);
  stat("leasehold_version", LEASEHOLD_VERSION);
  stat("run_id", observed.server.run_id());
  stat("pointer_size", 8 * sizeof(void*));
  stat("rusage_user", dotted_seconds(usage.ru_utime));
  stat("rusage_system", dotted_seconds(usage.ru_stime));
  stat("threads", observed.options.settings.threads);
}

void write_network_stats(const Observed& observed, const cache::CacheStats& cache,
                         StatWriter& stat) {
  const ServerStats network = observed.server.stats();
  stat("max_connections", observed.options.settings.max_connections);
  stat("curr_connections", network.curr_connections);
  stat("total_connections", network.total_connections);
  stat("rejected_connections", network.rejected_connections);
  stat("connection_structures", network.curr_connections);
  stat("accepting_conns", network.accepting_conns ? 1U : 0U);
  stat("listen_disabled_num", network.listen_disabled_num);
  stat("time_in_listen_disabled_us", network.time_in_listen_disabled_us);
  stat("bytes_read", network.bytes_read);
  stat("bytes_written", network.bytes_written);
  stat("conn_yields", network.conn_yields);
  stat("idle_kicks", network.idle_kicks);
  stat("buffer_kicks", network.buffer_kicks);
  stat("buffer_bytes", network.buffer_bytes + cache.transfer_bytes);
  stat("buffer_limit_bytes", network.buffer_limit_bytes + cache.transfer_limit_bytes);
  stat("auth_cmds", network.auth_cmds);
  stat("auth_errors", network.auth_errors);
  stat("ssl_handshake_errors", network.ssl_handshake_errors);
  if (observed.options.settings.tls) {
    stat("time_since_server_cert_refresh", network.time_since_server_cert_refresh);
  }
}

void write_general_stats(const Observed& observed, StatWriter& stat) {
  write_process_stats(observed, stat);
  const cache::CacheStats cache = observed.cache.stats();
  write_network_stats(observed, cache, stat);
  const Counters& counters = cache.counters;
  stat("cmd_get", counters[Counter::get_hits] + counters[Counter::get_misses]);
  stat("cmd_touch", counters[Counter::touch_hits] + counters[Counter::touch_misses]);
  for (const CounterName& entry : kCounterNames) stat(entry.name, counters[entry.counter]);
  stat("parked_readers", cache.parked_readers);
  stat("parked_milliseconds", cache.waits.total.count());
  stat("leased_keys", cache.leased_keys);
  stat("pending_prefixes", cache.pending_prefixes);
  stat("pending_repeats", cache.pending_repeats);
  stat("limit_maxbytes", cache.limit_bytes);
  stat("used_bytes", cache.used_bytes);
  stat("bytes", cache.store.item_bytes);
  stat("stale_bytes", cache.store.stale_bytes);
  stat("dead_bytes", cache.store.dead_bytes);
  stat("hash_bytes", cache.store.index_bytes);
  stat("lease_bytes", cache.lease_bytes);
  stat("curr_items", cache.store.items);
  stat("stale_items", cache.store.stale_items);
  stat("evictions", cache.store.evictions);
  stat("evicted_unfetched", cache.store.evicted_unfetched);
  stat("reclaimed", cache.store.reclaimed);
  stat("expired_unfetched", cache.store.expired_unfetched);
  stat("compactions", cache.store.compactions);
}

void write_tls_settings(const Settings& settings, StatWriter& stat) {
  const TlsSettings tls = settings.tls.value_or(TlsSettings{});
  // memcached shows OpenSSL's bits, and not the number that was given.
  constexpr std::array kVerifyModes{"0", "1", "3", "7"};
  stat("ssl_enabled", yes_or_no(settings.tls.has_value()));
  stat("ssl_chain_cert", path_or_null(tls.certificate_chain));
  stat("ssl_key", path_or_null(tls.private_key.empty() ? tls.certificate_chain : tls.private_key));
  stat("ssl_verify_mode", kVerifyModes.at(static_cast<std::size_t>(tls.client_certificates)));
  stat("ssl_keyformat", "1");  // PEM.
  stat("ssl_ciphers", path_or_null(tls.ciphers));
  stat("ssl_ca_cert", path_or_null(tls.authorities));
  stat("ssl_wbuf_size", net::TlsStream::kRecordBytes);
  stat("ssl_session_cache", "no");
  stat("ssl_kernel_tls", "no");
  stat("ssl_min_version", tls.only_tls13 ? "tlsv1.3" : "tlsv1.2");
}

void write_settings_stats(const Observed& observed, StatWriter& stat) {
  const Options& options = observed.options;
  const Settings& settings = options.settings;
  std::string interfaces;
  for (const ListenAddress& address : settings.addresses) {
    interfaces += (interfaces.empty() ? "" : ",") + address.host;
  }
  stat("maxbytes", observed.cache.stats().limit_bytes);
  stat("maxconns", settings.max_connections);
  const std::string first = observed.server.addresses().front();
  stat("tcpport", settings.addresses.empty() ? "0" : first.substr(first.rfind(':') + 1));
  const std::vector<std::string> redis = observed.server.redis_addresses();
  stat("redis_port", redis.empty() ? "0" : redis.front().substr(redis.front().rfind(':') + 1));
  stat("udpport", "0");
  stat("inter", path_or_null(interfaces));
  stat("verbosity", observed.server.verbosity());
  stat("evictions", on_or_off(options.evict));
  stat("domain_socket", path_or_null(settings.unix_path));
  stat("umask", fmt::format("{:o}", settings.unix_mask));
  stat("shutdown_command", "no");
  stat("num_threads", settings.threads);
  stat("cas_enabled", "yes");
  stat("tcp_backlog", settings.backlog);
  constexpr std::array kProtocols{"auto-negotiate", "ascii", "binary"};
  stat("binding_protocol", kProtocols.at(static_cast<std::size_t>(settings.protocol)));
  stat("auth_enabled_sasl", yes_or_no(!options.auth_file.empty()));
  stat("auth_enabled_ascii", yes_or_no(!options.auth_file.empty()));
  stat("item_size_max", settings.max_item_bytes);
  stat("flush_enabled", yes_or_no(settings.flush_enabled));
  stat("dump_enabled", yes_or_no(settings.dump_enabled));
  stat("idle_timeout", settings.idle_timeout.count());
  stat("client_flags_size", sizeof(ListedItem::flags));
  write_tls_settings(settings, stat);
  stat("io_backend", observed.server.io_backend());
  stat("config", path_or_null(options.policy_file));
  stat("flush_after_stall", duration_text(options.flush_after_stall));
  const auto policies = observed.cache.policies();
  for (const PolicySetting& setting : kPolicySettings) {
    std::string name = setting.name;
    std::ranges::replace(name, '-', '_');
    stat(name, setting.get(policies->defaults()));
  }
}

// There are no size classes, so monitors are shown one class that holds everything.
void write_item_stats(const Observed& observed, StatWriter& stat) {
  const cache::CacheStats cache = observed.cache.stats();
  stat.scope = "items:1:";
  stat("number", cache.store.items);
  stat("age", observed.cache.oldest_idle_seconds());
  stat("mem_requested", cache.store.item_bytes);
  stat("evicted", cache.store.evictions);
  stat("evicted_nonzero", cache.store.evicted_nonzero);
  stat("evicted_time", cache.store.evicted_idle_seconds);
  stat("outofmemory", cache.counters[Counter::store_no_memory]);
  stat("reclaimed", cache.store.reclaimed);
  stat("expired_unfetched", cache.store.expired_unfetched);
  stat("evicted_unfetched", cache.store.evicted_unfetched);
}

// A chunk is an item of the average size, and a page a mebibyte. Prometheus' exporter fails if a
// name that it reads from `stats items`, such as mem_requested, is here too.
void write_slab_stats(const Observed& observed, StatWriter& stat) {
  constexpr std::uint64_t kPageBytes = 1 << 20;
  const cache::CacheStats cache = observed.cache.stats();
  const std::uint64_t items = cache.store.items;
  const std::uint64_t chunk_bytes =
      std::max<std::uint64_t>(1, items == 0 ? 0 : cache.store.item_bytes / items);
  const std::uint64_t free_bytes =
      items == 0 ? 0 : cache.limit_bytes - std::min(cache.used_bytes, cache.limit_bytes);
  stat.scope = "1:";
  stat("chunk_size", chunk_bytes);
  stat("chunks_per_page", std::max<std::uint64_t>(1, kPageBytes / chunk_bytes));
  stat("total_pages", (cache.used_bytes + kPageBytes - 1) / kPageBytes);
  stat("total_chunks", items + free_bytes / chunk_bytes);
  stat("used_chunks", items);
  stat("free_chunks", free_bytes / chunk_bytes);
  stat("free_chunks_end", "0");
  using enum Counter;
  constexpr std::array kPerClass{get_hits,  cmd_set,  delete_hits, incr_hits,
                                 decr_hits, cas_hits, cas_badval,  touch_hits};
  for (const CounterName& entry : kCounterNames) {
    if (std::ranges::count(kPerClass, entry.counter) > 0) {
      stat(entry.name, cache.counters[entry.counter]);
    }
  }
  stat.scope = "";
  stat("active_slabs", "1");
  stat("total_malloced", cache.used_bytes);
}

void write_size_stats(const Observed& /*observed*/, StatWriter& stat) {
  stat("sizes_status", "disabled");
}

void write_connection_stats(const Observed& observed, StatWriter& stat) {
  for (const ConnectionInfo& connection : observed.server.connections()) {
    stat.scope = fmt::format("{}:", connection.descriptor);
    stat("addr", monitor::printable(connection.address));
    if (!connection.listen_address.empty()) {
      stat("listen_addr", monitor::printable(connection.listen_address));
    }
    stat("state", connection.state);
    stat("secs_since_last_cmd", connection.idle_seconds);
  }
}

void write_policy_stats(const Observed& observed, StatWriter& stat) {
  const auto policies = observed.cache.policies();
  for (const PrefixPolicy& rule : policies->rules()) {
    stat.scope = prefix_scope(rule.prefix);
    for (const PolicySetting& setting : kPolicySettings) {
      stat(setting.name, setting.get(rule.policy));
    }
  }
}

void write_guard_stats(const Observed& observed, StatWriter& stat) {
  for (const PrefixReport& report : observed.cache.findings().prefixes) {
    stat.scope = prefix_scope(report.prefix);
    stat("guard", to_string(report.guard));
    for (const PrefixCounterName& entry : kPrefixCounterNames) {
      stat(entry.name, report.*entry.count);
    }
  }
}

void write_incident_stats(const Observed& observed, StatWriter& stat) {
  int number = 0;
  for (const Incident& incident : observed.cache.findings().incidents) {
    stat.scope = fmt::format("{}:", number++);
    stat("key", monitor::printable(incident.key));
    stat("filler", monitor::printable(incident.filler));
    stat("invalidator", monitor::printable(incident.invalidator));
    stat("missed_at", dotted_seconds(incident.missed_unix));
    stat("invalidated_at", dotted_seconds(incident.invalidated_unix));
    stat("set_at", dotted_seconds(incident.set_unix));
    stat("stopped", yes_or_no(incident.stopped));
    if (incident.database != 0) stat("database", incident.database);
  }
}

void write_contention_stats(const Observed& observed, StatWriter& stat) {
  for (const ContendedKey& hot : observed.cache.findings().contended) {
    stat(monitor::printable(hot.key), hot.collisions);
  }
}

void write_unsupported_stats(const Observed& observed, StatWriter& stat) {
  for (const auto& [name, count] : unsupported_commands(observed.server.redis_stats()))
    stat(name, count);
}

void write_evidence_stats(const Observed& observed, StatWriter& stat) {
  stat.pairs = advice::to_stats(evidence_of(observed));
}

}  // namespace

std::optional<StatPairs> stats_group(const Observed& observed, std::string_view group) {
  using Write = void (*)(const Observed&, StatWriter&);
  constexpr std::array<std::pair<std::string_view, Write>, 14> kGroups{{
      {"", write_general_stats},
      {"settings", write_settings_stats},
      {"items", write_item_stats},
      {"slabs", write_slab_stats},
      {"sizes", write_size_stats},
      {"conns", write_connection_stats},
      {"policy", write_policy_stats},
      {"guard", write_guard_stats},
      {"incidents", write_incident_stats},
      {"contended", write_contention_stats},
      {"unsupported", write_unsupported_stats},
      {"groups", write_group_stats},
      {"memory", write_memory_stats},
      {"evidence", write_evidence_stats},
  }};
  const bool lists_keys = group == "incidents" || group == "contended";
  if (lists_keys && !observed.options.settings.dump_enabled) return std::nullopt;
  for (const auto& [name, write_group] : kGroups) {
    if (name != group) continue;
    StatWriter stat;
    write_group(observed, stat);
    return std::move(stat.pairs);
  }
  return std::nullopt;
}

}  // namespace leasehold::server
