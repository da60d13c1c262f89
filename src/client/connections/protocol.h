#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/connections/connection.h"
#include "leasehold/values.h"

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
using KeyVisitor = std::function<void(const KeyInfo&)>;

// How one server is spoken to. Thread-safe. Calls throw Unavailable or Rejected.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual void log_in(Connection& connection, const Options& options) const = 0;
  // The one in the connection's address.
  virtual void select_database(Connection& /*connection*/) const {}
  virtual void ping(Connection& connection) const = 0;
  [[nodiscard]] virtual StatList stats(Connection& connection, std::string_view group) const = 0;

  // Pipelined, and in order, except that a swap or remove_if may be done after later steps.
  virtual std::vector<Outcome> run(Connection& connection, std::span<const Step> steps) const = 0;

  // Both visit only keys under `prefix`. The second returns how many keys the server drew.
  virtual void list_keys(Connection& connection, std::string_view prefix,
                         const KeyVisitor& visit) const = 0;
  virtual std::size_t sample_keys(Connection& connection, std::size_t count,
                                  std::string_view prefix, const KeyVisitor& visit) const = 0;
};

[[nodiscard]] std::unique_ptr<Protocol> make_memcached_protocol();
[[nodiscard]] std::unique_ptr<Protocol> make_redis_protocol();

// The server is up and the exchange is complete, but it could not do as asked: a value is too
// large, say. Unlike any other Unavailable, this is no reason to avoid the server.
class Declined : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

}  // namespace leasehold::client
