#pragma once

#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "drill/outcome.h"
#include "drill/workload.h"
#include "leasehold/options.h"

namespace leasehold::drill {

// In the order in which they run.
inline constexpr std::array kStrategies{
    client::Strategy::plain,         client::Strategy::lock_key,
    client::Strategy::version_check, client::Strategy::versioned_keys,
    client::Strategy::redis_token,   client::Strategy::meta_leases,
    client::Strategy::leases};

struct Settings {
  Workload workload;
  std::vector<client::Strategy> strategies;  // Empty: all that can run.
  client::Options cache{.servers = {}};      // No servers: the drill starts one.
  std::string redis;                         // Empty: it starts one, if Redis is installed.
  std::string source;                        // Empty: SQLite, in memory.

  [[nodiscard]] bool wants(client::Strategy strategy) const;
};

struct Console {
  std::ostream& narration;
  std::ostream& progress;  // Warnings too.
  bool redraw = false;     // Whether `progress` is a terminal.
};

// Narrates the stale set and runs the herds. Whether it returns, throws or is ended by SIGINT,
// SIGTERM or SIGHUP, it first removes its table, keys and servers. Call it while the process has
// one thread.
[[nodiscard]] Outcome run(const Settings& settings, const Console& console);

}  // namespace leasehold::drill
