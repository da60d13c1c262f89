#pragma once

#include <cstddef>
#include <string_view>

#include "client/connections/protocol.h"

namespace leasehold::client {

// Visits up to `count` distinct random keys under `prefix`. The server caps each sample, so a
// larger one is put together from several.
void gather_sample(Connection& connection, const Protocol& protocol, std::size_t count,
                   std::string_view prefix, const KeyVisitor& visit);

}  // namespace leasehold::client
