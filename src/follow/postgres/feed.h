#pragma once

#include <memory>

#include "follow/feed.h"
#include "follow/settings.h"

namespace leasehold::follow::postgres {

// PostgreSQL's logical replication. Connects on first use. The arguments must outlive it.
// Throws std::invalid_argument for a bad name.
[[nodiscard]] std::unique_ptr<Feed> make_feed(const Settings& settings, const Log& log);

}  // namespace leasehold::follow::postgres
