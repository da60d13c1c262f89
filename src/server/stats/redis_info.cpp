#include "server/stats/redis_info.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "protocol/redis/host.h"
#include "server/stats/counter_names.h"

namespace leasehold::server {
namespace {

// One reading of the server, and the text made from it.
struct InfoWriter {
  void operator()(std::string_view name, const auto& value) {
    text += fmt::format("{}:{}\r\n", name, value);
  }

  const Observed& observed;
  const Moment now = observed.clock.now();
  const cache::CacheStats cache = observed.cache.stats();
  const ServerStats network = observed.server.stats();
  const redis::Totals redis = observed.server.redis_stats();
  std::string text;
};

std::string redis_port_of(const Observed& observed) {
  const std::string address = observed.server.redis_addresses().front();
  return address.substr(address.rfind(':') + 1);
}

// The nearest of Redis's names. Any key may be evicted, by recency and frequency together.
std::string_view eviction_policy_of(const Options& options) {
  return options.evict ? "allkeys-lfu" : "noeviction";
}

std::uint64_t resident_bytes() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
}

std::string human_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGT";
  for (; amount >= 1024 && units.size() > 1; amount /= 1024) units.remove_prefix(1);
  return fmt::format("{:.2f}{}", amount, units.front());
}

void write_server_info(InfoWriter& field) {
  const std::int64_t uptime = field.now.at.time_since_epoch() / std::chrono::seconds{1};
  field("redis_version", redis::kRedisVersion);
  field("server_name", "leasehold");
  field("leasehold_version", LEASEHOLD_VERSION);
  field("redis_mode", "standalone");
  field("os", "Linux");
  field("arch_bits", 8 * sizeof(void*));
  field("multiplexing_api", field.observed.server.io_backend());
  field("process_id", getpid());
  field("run_id", fmt::format("{:040x}", field.observed.server.run_id()));
  field("tcp_port", redis_port_of(field.observed));
  field("server_time_usec", std::chrono::microseconds{field.now.unix_time}.count());
  field("uptime_in_seconds", uptime);
  field("uptime_in_days", uptime / 86400);
}

void write_clients_info(InfoWriter& field) {
  field("connected_clients", field.network.curr_connections);
  field("maxclients", field.observed.options.settings.max_connections);
  field("blocked_clients", field.cache.parked_readers);
}

void write_memory_info(InfoWriter& field) {
  const auto with_human = [&](const std::string& name, std::uint64_t bytes) {
    field(name, bytes);
    field(name + "_human", human_bytes(bytes));
  };
  with_human("used_memory", field.cache.used_bytes);
  with_human("used_memory_rss", resident_bytes());
  field("used_memory_dataset", field.cache.store.item_bytes);
  field("used_memory_overhead",
        field.cache.used_bytes - std::min(field.cache.used_bytes, field.cache.store.item_bytes));
  with_human("maxmemory", field.cache.limit_bytes);
  field("maxmemory_policy", eviction_policy_of(field.observed.options));
  field("mem_clients_normal", field.network.buffer_bytes);
}

void write_persistence_info(InfoWriter& field) {
  for (const char* name : {"loading", "async_loading", "rdb_bgsave_in_progress", "aof_enabled"})
    field(name, 0);
}

void write_stats_info(InfoWriter& field) {
  std::uint64_t commands = 0;
  for (const auto& counts : field.redis.commands) commands += counts.calls;
  field("total_connections_received", field.network.total_connections);
  field("total_commands_processed", commands);
  field("total_net_input_bytes", field.network.bytes_read);
  field("total_net_output_bytes", field.network.bytes_written);
  field("rejected_connections", field.network.rejected_connections);
  field("expired_keys", field.cache.store.reclaimed + field.cache.store.expired_on_read);
  field("evicted_keys", field.cache.store.evictions);
  field("evicted_clients", field.network.buffer_kicks);
  field("keyspace_hits", field.cache.counters[Counter::get_hits]);
  field("keyspace_misses", field.cache.counters[Counter::get_misses]);
  field("total_error_replies", field.redis.error_replies);
  field("acl_access_denied_auth", field.network.auth_errors);
}

void write_replication_info(InfoWriter& field) {
  field("role", "master");
  field("connected_slaves", 0);
}

void write_cpu_info(InfoWriter& field) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  field("used_cpu_sys", fmt::format("{}.{:06}", usage.ru_stime.tv_sec, usage.ru_stime.tv_usec));
  field("used_cpu_user", fmt::format("{}.{:06}", usage.ru_utime.tv_sec, usage.ru_utime.tv_usec));
}

void write_command_info(InfoWriter& field) {
  for (const auto& counts : field.redis.commands) {
    if (!counts.command->offered() || counts.calls + counts.rejected == 0) continue;
    const double mean_us = static_cast<double>(counts.timed_nanoseconds) / 1000 /
                           static_cast<double>(std::max<std::uint64_t>(counts.timed_calls, 1));
    field(fmt::format("cmdstat_{}", counts.command->name),
          fmt::format("calls={},usec={:.0f},usec_per_call={:.2f},rejected_calls={},failed_calls={}",
                      counts.calls, mean_us * static_cast<double>(counts.calls), mean_us,
                      counts.rejected, counts.failed));
  }
}

void write_unsupported_info(InfoWriter& field) {
  for (const auto& [name, count] : unsupported_commands(field.redis))
    field(fmt::format("unsupported_{}", name), count);
}

void write_leasehold_info(InfoWriter& field) {
  for (const CounterName& entry : kCounterNames) {
    if (entry.counter >= Counter::lease_hits)
      field(entry.name, field.cache.counters[entry.counter]);
  }
}

void write_cluster_info(InfoWriter& field) { field("cluster_enabled", 0); }

void write_keyspace_info(InfoWriter& field) {
  for (Database database = 0; database < kDatabases; ++database) {
    const store::DatabaseStats stats = field.observed.cache.database_stats(database);
    if (stats.values == 0) continue;
    const Instant mean_expiry{
        std::chrono::seconds{stats.expiry_seconds / std::max<std::uint64_t>(stats.expiring, 1)}};
    field(fmt::format("db{}", database),
          fmt::format("keys={},expires={},avg_ttl={}", stats.values, stats.expiring,
                      std::max(mean_expiry - field.now.at, Duration::zero()).count()));
  }
}

struct InfoSection {
  std::string_view title;
  void (*write)(InfoWriter&);
  bool by_default = true;
};

constexpr std::array<InfoSection, 12> kInfoSections{{
    {"Server", write_server_info},
    {"Clients", write_clients_info},
    {"Memory", write_memory_info},
    {"Persistence", write_persistence_info},
    {"Stats", write_stats_info},
    {"Replication", write_replication_info},
    {"CPU", write_cpu_info},
    {"Commandstats", write_command_info, false},
    {"Unsupported", write_unsupported_info},
    {"Leasehold", write_leasehold_info},
    {"Cluster", write_cluster_info},
    {"Keyspace", write_keyspace_info},
}};

}  // namespace

std::string redis_info(const Observed& observed, redis::Words sections) {
  const auto is_named = [&](std::string_view name) {
    return std::ranges::any_of(
        sections, [&](std::string_view word) { return equal_ignoring_case(word, name); });
  };
  const bool all = is_named("all") || is_named("everything");
  const bool defaults = sections.empty() || is_named("default");
  InfoWriter writer{observed};
  for (const InfoSection& section : kInfoSections) {
    if (!all && !(defaults && section.by_default) && !is_named(section.title)) continue;
    writer.text += fmt::format("{}# {}\r\n", writer.text.empty() ? "" : "\r\n", section.title);
    section.write(writer);
  }
  return std::move(writer.text);
}

StatPairs redis_config(const Observed& observed) {
  const Settings& settings = observed.options.settings;
  return {{"appendonly", "no"},
          {"cluster-enabled", "no"},
          {"databases", std::to_string(kDatabases)},
          {"io-threads", std::to_string(settings.threads)},
          {"latency-monitor-threshold", "0"},
          {"maxclients", std::to_string(settings.max_connections)},
          {"maxmemory", std::to_string(observed.cache.stats().limit_bytes)},
          {"maxmemory-policy", std::string{eviction_policy_of(observed.options)}},
          {"notify-keyspace-events", ""},
          {"port", redis_port_of(observed)},
          {"proto-max-bulk-len", std::to_string(settings.max_item_bytes)},
          {"save", ""},
          {"slowlog-log-slower-than", "-1"},
          {"tcp-backlog", std::to_string(settings.backlog)},
          {"timeout", std::to_string(settings.idle_timeout.count())}};
}

std::vector<std::pair<std::string_view, std::uint64_t>> unsupported_commands(
    const redis::Totals& totals) {
  std::vector<std::pair<std::string_view, std::uint64_t>> counts;
  for (const auto& total : totals.commands) {
    if (!total.command->offered() && total.rejected != 0)
      counts.emplace_back(total.command->name, total.rejected);
  }
  if (totals.unknown_commands != 0) counts.emplace_back("unknown", totals.unknown_commands);
  return counts;
}

}  // namespace leasehold::server
