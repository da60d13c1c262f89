#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/connections/connection.h"

namespace leasehold::client {

// What is stored under a key.
struct Cell {
  std::string bytes;
  std::uint32_t flags = 0;
};

enum class Verb {
  get,
  peek,  // A get that leaves recency alone, where the server can.
  set,
  add,   // Only if the key is absent.
  swap,  // Only if the key still has the given stamp.
  remove,
  remove_if,  // Only if the key still has the given stamp.
};

// An operation that memcached and Redis both have.
struct Step {
  Verb verb;
  std::string key;
  Cell cell;
  Seconds ttl{};
  std::string stamp;
};

struct Outcome {
  bool done = false;  // Found, stored or removed.
  Cell cell;
  std::string stamp;  // Tells this content of the key from any other. After get, peek and add.
};

// At most this many requests are sent before their replies are read, so that neither side can
// block on a full socket buffer while the other does.
inline constexpr std::size_t kPipelineDepth = 256;

using StatList = std::vector<std::pair<std::string, std::string>>;

// One kind of server. Stateless. Calls throw Unavailable or Rejected.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual void log_in(Connection& connection, const Options& options) const = 0;
  virtual void ping(Connection& connection) const = 0;
  [[nodiscard]] virtual StatList stats(Connection& connection, std::string_view group) const = 0;

  // In order, pipelined.
  virtual std::vector<Outcome> run(Connection& connection, std::span<const Step> steps) const = 0;
};

[[nodiscard]] const Protocol& memcached_protocol();
[[nodiscard]] const Protocol& redis_protocol();

// The server is up and the exchange is complete, but it could not do as asked: a value is too
// large, say. Unlike any other Unavailable, this is no reason to avoid the server.
class Declined : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

}  // namespace leasehold::client
