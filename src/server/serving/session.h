#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cache/cache.h"
#include "model/clock.h"
#include "net/connection.h"
#include "protocol/memcached/parser.h"
#include "protocol/memcached/request.h"
#include "protocol/redis/client.h"

namespace leasehold::server {

// A request whose answer takes more than one turn.
struct PendingRequest {
  enum class Stage : std::uint8_t {
    parked,
    deferred,   // Until the cache has room for it.
    receiving,  // A large value, straight from the socket.
    reading,    // The rest of a long request, through the input.
    listing,
  };

  PendingRequest() = default;
  PendingRequest(const memcached::Request& original, Stage first)
      : stage(first), request(std::in_place, original) {}

  Stage stage = Stage::reading;
  Instant resume_at = kNever;  // When parked or deferred.
  std::size_t needed = 1;      // When reading: see net::TurnEnd.

  // Of memcached's protocols. A redis::Client keeps its own.
  std::optional<memcached::KeptRequest> request;
  std::unique_ptr<cache::Upload> upload;
  cache::ListCursor cursor;  // Of a listing.
  std::uint64_t listed = 0;
};

// Who is at the other end of a connection.
struct Peer {
  cache::CallerId id = 0;
  std::string address;
  std::size_t listener = 0;
  Instant connected_at;
};

// What the Redis port's sessions share.
struct RedisPort {
  RedisPort(cache::Cache& cache, const redis::HostOptions& options)
      : host(cache, options), read_ahead(options.memory_bytes / 4) {}

  redis::Host host;
  net::ReadAheadBudget read_ahead;
};

// One client's connection, and all that the server remembers about it.
struct Session : net::Connection {
  Session(Descriptor socket, const net::TlsContext* tls, Peer from,
          const memcached::ParserOptions& parsing, RedisPort* port)
      : net::Connection(std::move(socket), tls, port != nullptr ? &port->read_ahead : nullptr),
        parser(parsing),
        caller(from.id, from.address),
        redis(port != nullptr ? std::make_unique<redis::Client>(port->host, caller) : nullptr),
        peer(std::move(from)) {}

  [[nodiscard]] bool has_upload() const {
    return redis ? redis->has_upload() : pending && pending->upload;
  }
  // Whether it holds memory that others may wait for.
  [[nodiscard]] bool borrows() const { return redis ? redis->borrows() : has_upload(); }

  memcached::Parser parser;
  std::unique_ptr<PendingRequest> pending;  // While set, the requests behind it wait.
  cache::Caller caller;
  const std::unique_ptr<redis::Client> redis;  // On the Redis port, where `parser` is not used.
  const Peer peer;
};

}  // namespace leasehold::server
