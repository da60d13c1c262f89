#pragma once

#include <string>
#include <string_view>

#include "monitor/history.h"
#include "monitor/snapshot.h"

namespace leasehold::monitor {

// All that the page shows.
[[nodiscard]] std::string dashboard_json(std::string_view name, const Snapshot& latest,
                                         const History& history, const Details& details);

}  // namespace leasehold::monitor
