#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "scene.h"

namespace leasehold::fake {

// Keys that differ by a number, such as "tenant:7:name".
struct Keys {
  std::string before;
  int count = 0;
  std::string after;

  [[nodiscard]] std::string operator[](int number) const {
    return before + std::to_string(number) + after;
  }
};

// A cache of a chosen size, and requests for many keys at a time.
class Crowd {
 public:
  explicit Crowd(std::size_t mebibytes = 64, Policies policies = {}, bool evict = true)
      : server({.memory_bytes = mebibytes << 20, .evict = evict}, std::move(policies)) {}

  // Sends the command for each key, and returns how many were answered `ok`.
  int each(Server::Connection connection, const Keys& keys, Command command) {
    int succeeded = 0;
    for (int number = 0; number < keys.count; ++number) {
      const std::string key = keys[number];
      command.key = key;
      server.send(connection, command,
                  [&](const Answer& answer) { succeeded += answer.status == Status::ok ? 1 : 0; });
      while (server.is_waiting(connection)) server.advance(1ms);
    }
    return succeeded;
  }

  // How many of the keys have a value, with a TTL of at least that.
  int kept(const Keys& keys, std::int64_t ttl_s = -1) {
    int count = 0;
    for (int number = 0; number < keys.count; ++number) {
      server.send(other, {.op = Op::peek, .key = keys[number]}, [&](const Answer& answer) {
        count += answer.status == Status::ok && answer.ttl_s >= ttl_s ? 1 : 0;
      });
    }
    return count;
  }

  // Leases and fills each key, and returns how many fills were stored.
  int fillable(const Keys& keys) {
    Actor reader{server};
    int stored = 0;
    for (int number = 0; number < keys.count; ++number) {
      reader.ask(keys[number]);
      stored += reader.fill_key(keys[number], "v") == "stored" ? 1 : 0;
    }
    return stored;
  }

  [[nodiscard]] cache::CacheStats stats() { return server.cache().stats(); }
  [[nodiscard]] std::uint64_t counted(Counter counter) { return stats().counters[counter]; }

  Server server;
  Server::Connection own = server.connect();
  Server::Connection other = server.connect();
};

inline constexpr Command kGet{.one_of_many = true};
inline constexpr Command kSet{.op = Op::set, .value = "v", .exptime = 3600};
inline constexpr Command kDelete{.op = Op::remove};
inline constexpr Command kDeletePrefix{.op = Op::remove_prefix, .dialect = Dialect::meta};
inline constexpr Command kRaiseFloor{.op = Op::remove, .dialect = Dialect::meta, .version = 1000};

}  // namespace leasehold::fake
