#pragma once

#include <functional>
#include <stop_token>

#include "follow/progress.h"
#include "follow/settings.h"

namespace leasehold::follow {

// Turns committed changes into invalidations until `stop`, and calls `report` several times a
// second. Until the stream has first begun, a fault of the source throws source::Error; from then
// on it is retried, as faults of the cache always are. Bad settings throw std::invalid_argument.
void run(const Settings& settings, const Log& log,
         const std::function<void(const Progress&)>& report, const std::stop_token& stop);

// Removes the slot and the publication, where they exist. Throws as run() does.
void drop(const Settings& settings, const Log& log);

}  // namespace leasehold::follow
