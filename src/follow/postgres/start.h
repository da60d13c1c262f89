#pragma once

#include <stop_token>

#include "follow/postgres/feed_state.h"
#include "follow/postgres/primary.h"
#include "follow/postgres/stream.h"

namespace leasehold::follow::postgres {

// Connects, and throws with the remedy unless the source can be followed. On a former primary that
// this process has followed, it removes the slot.
[[nodiscard]] Primary connect_to_primary(const Settings& settings, const Log& log,
                                         const FeedState& feed_state);

// Makes the publication and the slot where they are missing or useless, and returns where the
// stream will start. Leaves in `feed_state` the record, emptied if the slot cannot be trusted.
[[nodiscard]] Lsn prepare_slot(const Settings& settings, const Log& log, FeedState& feed_state,
                               Primary& primary, Stream& stream, const std::stop_token& stop);

}  // namespace leasehold::follow::postgres
