#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cache/cache.h"
#include "protocol/redis/command_table.h"
#include "protocol/redis/request_memory.h"
#include "protocol/redis/words.h"

namespace leasehold::redis {

// What clients are told. From 8.4 some would send commands that are not offered.
inline constexpr std::string_view kRedisVersion = "7.2.4";

using Pairs = std::vector<std::pair<std::string, std::string>>;

// What only the server knows. Called from any worker, with no lock held. Any may be left empty.
struct Hooks {
  // When set, nothing is served before a login that this accepts.
  std::function<bool(std::string_view user, std::string_view password)> login;
  std::function<std::string(Words sections)> info;
  std::function<Pairs()> config;
  // As memcached's `stats <group>`; nothing for an unknown group.
  std::function<std::optional<Pairs>(std::string_view group)> stats;
  // The lines of CLIENT LIST: of the clients with these ids, ascending, or of all if there are
  // none.
  std::function<std::string(std::span<const cache::CallerId> ids)> list_clients;
  std::function<void()> reset_stats;
  std::function<void(std::string_view line)> warn;
};

struct HostOptions {
  std::size_t memory_bytes = std::size_t{64} << 20;  // Sizes the RequestMemory.
  bool flush_enabled = true;
  bool listing_enabled = true;
};

// What all of a server's Redis clients share.
struct Host {
  // docs/limits.md gives the sizes.
  Host(cache::Cache& served, const HostOptions& chosen)
      : cache(served),
        options(chosen),
        memory(chosen.memory_bytes / 8,
               std::max(chosen.memory_bytes / 4, served.max_item_bytes() + kMaxKeyBytes * 16)) {}

  cache::Cache& cache;
  const HostOptions options;
  const CommandTable commands;
  Hooks hooks;  // Set before any client is served.
  RequestMemory memory;
  // By Command::number: whether the log has said that it is not offered.
  std::vector<std::atomic<bool>> reported = std::vector<std::atomic<bool>>(commands.all().size());
};

}  // namespace leasehold::redis
