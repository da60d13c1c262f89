#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "follow/rule.h"
#include "leasehold/options.h"

namespace leasehold::follow {

struct Settings {
  std::string source;  // A PostgreSQL URL, which may hold a password.
  client::Options cache;
  std::vector<Rule> rules;
  std::string name = "leasehold";  // Of the publication, the slot and the replication connection.
  bool versions = false;           // Send positions as floors.
  std::size_t max_keys = 100'000;  // Kept for one transaction, or for one unreachable server.
};

struct Log {
  std::function<void(const std::string&)> info;
  std::function<void(const std::string&)> warn;
};

}  // namespace leasehold::follow
