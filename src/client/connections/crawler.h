#pragma once

#include <cstddef>
#include <string_view>

#include "client/connections/protocol.h"

namespace leasehold::client {

// memcached's `lru_crawler`: Protocol::list_keys and Protocol::sample_keys.
void crawl_all(Connection& connection, std::string_view prefix, const KeyVisitor& visit);
std::size_t crawl_sample(Connection& connection, std::size_t count, std::string_view prefix,
                         const KeyVisitor& visit);

}  // namespace leasehold::client
