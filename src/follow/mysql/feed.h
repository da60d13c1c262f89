#pragma once

#include <memory>

#include "follow/feed.h"
#include "follow/settings.h"

namespace leasehold::follow::mysql {

// The binary log of MySQL or MariaDB. It keeps no checkpoint, so every start is a gap, and it
// leaves what it has yielded to the servers' queues. Connects on first use. The arguments must
// outlive it. Throws std::invalid_argument for settings that it cannot follow.
[[nodiscard]] std::unique_ptr<Feed> make_feed(const Settings& settings, const Log& log);

}  // namespace leasehold::follow::mysql
