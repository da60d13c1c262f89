#pragma once

#include "client/strategies/scheme.h"

namespace leasehold::client {

// Strategy::leases on each of leasehold-server's ports. Their `park` needs a parking slot held.
[[nodiscard]] const Scheme& memcached_leases();
[[nodiscard]] const Scheme& redis_leases();

}  // namespace leasehold::client
