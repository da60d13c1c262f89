#pragma once

#include <functional>
#include <stop_token>

#include "follow/feed.h"
#include "follow/progress.h"
#include "follow/settings.h"

namespace leasehold::follow {

// Turns the feed's events into invalidations until `stop`, and calls `report` several times a
// second. Until the feed has begun, a fault of the source throws source::Error; from then on it is
// retried, as faults of the cache always are. A proxy among the servers throws client::Proxied, and
// bad settings throw std::invalid_argument.
void run(Feed& feed, const Settings& settings, const Log& log,
         const std::function<void(const Progress&)>& report, const std::stop_token& stop);

// The feed's survey, with the servers that cannot be used among its faults. Changes nothing.
[[nodiscard]] Survey survey(Feed& feed, const Settings& settings);

}  // namespace leasehold::follow
