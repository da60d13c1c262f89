#pragma once

#include <memory>

#include "follow/mysql/feed_state.h"
#include "follow/mysql/stream.h"
#include "follow/settings.h"

// Both may throw source::Error, and change nothing in the source.
namespace leasehold::follow::mysql {

[[nodiscard]] Survey survey_source(const Settings& settings, std::span<const TableName> tables);

// Streams on from the state's trail if that is this server's, or else from what is visible now, on
// a new trail. The first start refuses any fault, and a later one only those that rule out
// streaming.
[[nodiscard]] std::unique_ptr<Stream> start_stream(const Settings& settings, const Log& log,
                                                   FeedState& state, Primary& primary,
                                                   const ServerReport& server);

}  // namespace leasehold::follow::mysql
