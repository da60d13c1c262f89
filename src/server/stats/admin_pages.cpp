#include "server/stats/admin_pages.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "monitor/dashboard.h"
#include "monitor/metrics.h"
#include "server/stats/counter_names.h"
#include "server/stats/dashboard_data.h"
#include "server/stats/redis_info.h"
#include "server/stats/usage_exports.h"

namespace leasehold::server {
namespace {

using monitor::Metrics;

double in_seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

void export_counter(Metrics& metrics, std::string_view name, std::string_view help,
                    std::uint64_t value) {
  metrics.counter(fmt::format("leasehold_{}_total", name), help, static_cast<double>(value));
}

void export_gauge(Metrics& metrics, std::string_view name, std::string_view help,
                  std::uint64_t value) {
  metrics.gauge(fmt::format("leasehold_{}", name), help, static_cast<double>(value));
}

void export_process(Metrics& metrics, const Observed& observed) {
  metrics.declare(Metrics::Type::gauge, "leasehold_build_info", "The version and I/O backend.");
  metrics.sample({{"version", LEASEHOLD_VERSION}, {"io", observed.server.io_backend()}}, 1);
  metrics.gauge("leasehold_uptime_seconds", "Time since the server started.",
                in_seconds(observed.clock.now().at.time_since_epoch()));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  metrics.counter("process_cpu_seconds_total", "User and system CPU time.",
                  static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
}

void export_network(Metrics& metrics, const Observed& observed, const cache::CacheStats& cache) {
  const ServerStats network = observed.server.stats();
  export_gauge(metrics, "connections", "Open connections.", network.curr_connections);
  export_gauge(metrics, "max_connections", "The limit set by -c.",
               observed.options.settings.max_connections);
  export_counter(metrics, "accepted_connections", "Connections accepted.",
                 network.total_connections);
  export_counter(metrics, "rejected_connections", "Connections refused at -c.",
                 network.rejected_connections);
  export_counter(metrics, "listen_disabled", "Pauses for want of file descriptors.",
                 network.listen_disabled_num);
  export_counter(metrics, "read_bytes", "Bytes received.", network.bytes_read);
  export_counter(metrics, "written_bytes", "Bytes sent.", network.bytes_written);
  export_counter(metrics, "idle_kicks", "Connections closed as idle.", network.idle_kicks);
  export_counter(metrics, "buffer_kicks", "Stuck connections closed to free buffers.",
                 network.buffer_kicks);
  export_gauge(metrics, "buffer_bytes", "Memory held for connections.",
               network.buffer_bytes + cache.transfer_bytes);
  export_counter(metrics, "auth_errors", "Refused logins.", network.auth_errors);
  export_counter(metrics, "ssl_handshake_errors", "Failed TLS handshakes.",
                 network.ssl_handshake_errors);
}

void export_memory(Metrics& metrics, const cache::CacheStats& cache) {
  const store::StoreStats& store = cache.store;
  export_gauge(metrics, "limit_bytes", "The limit set by -m.", cache.limit_bytes);
  export_gauge(metrics, "used_bytes", "All that counts against the limit.", cache.used_bytes);
  export_gauge(metrics, "item_bytes", "Memory in current items.", store.item_bytes);
  export_gauge(metrics, "stale_bytes", "Memory in stale copies.", store.stale_bytes);
  export_gauge(metrics, "dead_bytes", "Memory awaiting compaction.", store.dead_bytes);
  export_gauge(metrics, "index_bytes", "Memory in the index.", store.index_bytes);
  export_gauge(metrics, "lease_bytes", "Memory in leases and the guard.", cache.lease_bytes);
  export_gauge(metrics, "items", "Current items.", store.items);
  export_gauge(metrics, "stale_items", "Stale copies.", store.stale_items);
  export_counter(metrics, "evictions", "Unexpired items dropped for room.", store.evictions);
  export_counter(metrics, "reclaimed", "Expired items removed without a read.", store.reclaimed);
}

void export_leases(Metrics& metrics, const cache::CacheStats& cache) {
  export_gauge(metrics, "leased_keys", "Keys with a lease, miss, floor or embargo.",
               cache.leased_keys);
  export_gauge(metrics, "pending_prefixes", "Invalidated prefixes not yet swept.",
               cache.pending_prefixes);
  export_gauge(metrics, "pending_repeats", "Keys and prefixes that delete-again-after will repeat.",
               cache.pending_repeats);
  export_gauge(metrics, "parked_readers", "Reads waiting on the server.", cache.parked_readers);
  std::array<double, WaitHistogram::kUpperBoundsMs.size()> bounds{};
  std::ranges::transform(WaitHistogram::kUpperBoundsMs, bounds.begin(),
                         [](std::int64_t bound) { return in_seconds(Duration{bound}); });
  metrics.histogram("leasehold_wait_seconds", "How long parked reads waited.", bounds,
                    cache.waits.buckets, in_seconds(cache.waits.total));
}

void export_prefixes(Metrics& metrics, const Findings& findings) {
  for (const PrefixCounterName& entry : kPrefixCounterNames) {
    metrics.declare(Metrics::Type::counter, fmt::format("leasehold_prefix_{}_total", entry.name),
                    entry.help);
    for (const PrefixReport& report : findings.prefixes) {
      metrics.sample({{"prefix", report.prefix}}, static_cast<double>(report.*entry.count));
    }
  }
  metrics.declare(Metrics::Type::gauge, "leasehold_prefix_info", "The guard's mode on a prefix.");
  for (const PrefixReport& report : findings.prefixes) {
    metrics.sample({{"prefix", report.prefix}, {"guard", to_string(report.guard)}}, 1);
  }
}

void export_redis(Metrics& metrics, const redis::Totals& totals) {
  metrics.declare(Metrics::Type::counter, "leasehold_redis_commands_total",
                  "Redis commands that ran.");
  for (const auto& counts : totals.commands) {
    if (counts.calls != 0)
      metrics.sample({{"command", counts.command->name}}, static_cast<double>(counts.calls));
  }
  metrics.declare(Metrics::Type::counter, "leasehold_redis_unsupported_total",
                  "Redis commands that are not offered.");
  for (const auto& [name, count] : unsupported_commands(totals))
    metrics.sample({{"command", name}}, static_cast<double>(count));
  export_counter(metrics, "redis_errors", "Error replies on the Redis port.", totals.error_replies);
}

void export_server(Metrics& metrics, const Observed& observed) {
  const cache::CacheStats cache = observed.cache.stats();
  export_process(metrics, observed);
  export_network(metrics, observed, cache);
  for (const CounterName& entry : kCounterNames) {
    export_counter(metrics, entry.name, entry.help, cache.counters[entry.counter]);
  }
  export_memory(metrics, cache);
  export_usage(metrics, observed);
  export_leases(metrics, cache);
  export_prefixes(metrics, observed.cache.findings());
  if (!observed.options.settings.redis_addresses.empty())
    export_redis(metrics, observed.server.redis_stats());
}

}  // namespace

void add_admin_pages(monitor::AdminServer& admin, const Observed& observed) {
  admin.serve_metrics([observed](Metrics& metrics) { export_server(metrics, observed); });
  monitor::serve_dashboard(
      admin, observed.server.addresses().front(), [observed] { return snapshot_of(observed); },
      [observed] { return details_of(observed); });
}

}  // namespace leasehold::server
