#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "follow/rule.h"
#include "leasehold/options.h"
#include "model/clock.h"

namespace leasehold::follow {

// Which servers may hold a key.
enum class Placement { all, ketama };

struct Settings {
  std::string source;  // A URL, which may hold a password.
  client::Options cache;
  Placement placement = Placement::all;
  std::vector<Rule> rules;
  std::string name = "leasehold";  // Of what the follower creates in the source.
  bool versions = false;           // Send positions as floors.
  Duration embargo{};              // Sent with every invalidation.
  std::size_t max_keys = 100'000;  // Kept for one transaction, or for one unreachable server.

  // For how long, and how much of, the source's log a server may hold back.
  Duration max_hold = std::chrono::seconds{10};
  std::uint64_t max_hold_bytes = std::uint64_t{64} << 20;
};

// Either may be called from any thread.
struct Log {
  std::function<void(const std::string&)> info;
  std::function<void(const std::string&)> warn;
};

}  // namespace leasehold::follow
