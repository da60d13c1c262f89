#pragma once

#include <memory>
#include <span>
#include <string>

#include "net/listener.h"
#include "server/serving/worker.h"

namespace leasehold::server {

// CLIENT LIST's lines for the Redis clients with these ids, ascending, or for all if there are
// none.
[[nodiscard]] std::string list_redis_clients(std::span<const std::unique_ptr<Worker>> workers,
                                             std::span<const net::Listener> listeners,
                                             std::span<const cache::CallerId> ids, Instant now);

}  // namespace leasehold::server
