#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>

#include "base/published.h"
#include "cache/cache.h"
#include "model/clock.h"
#include "net/loop.h"
#include "protocol/memcached/parser.h"
#include "protocol/redis/host.h"
#include "protocol/redis/statistics.h"
#include "server/config/settings.h"
#include "server/serving/server.h"
#include "server/serving/warning_log.h"

namespace leasehold::server {

// What all workers share. Only the last two change while they run.
struct SharedState {
  Settings settings;
  cache::Cache& cache;
  const Clock& clock;
  redis::Host& redis;
  Hooks hooks;
  memcached::ParserOptions parsing;
  std::function<void(std::span<const cache::CallerId>)> wake;  // On whichever worker each is.
  std::function<void()> reload_tls;
  std::function<void()> reset_stats;
  std::atomic<unsigned> verbosity{0};
  WarningLog warning_log;
};

// Written by one worker, and kept off the cache lines of the others.
struct alignas(64) WorkerCounters {
  explicit WorkerCounters(const redis::CommandTable& commands) : redis(commands) {}

  net::LoopCounters loop;
  redis::Statistics redis;
  Published<std::uint64_t> yields;
  Published<std::uint64_t> logins;
  Published<std::uint64_t> refused_logins;
  Published<std::uint64_t> handshake_errors;
};

}  // namespace leasehold::server
