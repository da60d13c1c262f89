#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "cache/cache.h"
#include "model/clock.h"
#include "net/connection.h"
#include "protocol/memcached/parser.h"
#include "protocol/memcached/request.h"

namespace leasehold::server {

// A request whose answer takes more than one turn.
struct PendingRequest {
  enum class Stage : std::uint8_t {
    parked,
    deferred,  // Until the cache has room for it.
    receiving,
    listing,
  };

  PendingRequest(const memcached::Request& original, Stage first)
      : request(original), stage(first) {}

  memcached::KeptRequest request;
  Stage stage;
  Instant resume_at = kNever;  // When parked or deferred.
  std::unique_ptr<cache::Upload> upload;
  cache::ListCursor cursor;  // Of a listing.
  std::uint64_t listed = 0;
};

// Who is at the other end of a connection.
struct Peer {
  cache::CallerId id = 0;
  std::string address;
  std::size_t listener = 0;
};

// One client's connection, and all that the server remembers about it.
struct Session : net::Connection {
  Session(Descriptor socket, const net::TlsContext* tls, Peer from,
          const memcached::ParserOptions& parsing)
      : net::Connection(std::move(socket), tls),
        parser(parsing),
        caller(from.id, from.address),
        peer(std::move(from)) {}

  memcached::Parser parser;
  std::unique_ptr<PendingRequest> pending;  // While set, the requests behind it wait.
  cache::Caller caller;
  const Peer peer;
};

}  // namespace leasehold::server
