#pragma once

#include <ostream>

#include "drill/caches.h"
#include "drill/outcome.h"
#include "drill/table.h"

namespace leasehold::drill {

// Plays the four steps of a stale set on a real cache and table, and tells each as it happens.
[[nodiscard]] Story play_stale_set(const CacheTarget& target, Table& table,
                                   std::ostream& narration);

}  // namespace leasehold::drill
