#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "client/connections/connection.h"
#include "leasehold/values.h"

namespace leasehold::client {

using KeyVisitor = std::function<void(const KeyInfo&)>;

// memcached's `lru_crawler`: both visit only keys under `prefix`.
void crawl_all(Connection& connection, std::string_view prefix, const KeyVisitor& visit);
void crawl_sample(Connection& connection, std::size_t count, std::string_view prefix,
                  const KeyVisitor& visit);

}  // namespace leasehold::client
