#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/redis/statistics.h"
#include "protocol/redis/words.h"
#include "server/stats/stats.h"

// The server as Redis's clients and monitors expect to see it. Thread-safe.
namespace leasehold::server {

// The answer to INFO.
[[nodiscard]] std::string redis_info(const Observed& observed, redis::Words sections);

// All that CONFIG GET can match.
[[nodiscard]] StatPairs redis_config(const Observed& observed);

// How often each command that is not offered was sent, if ever. Those that Leasehold does not know
// by name are together, as `unknown`.
[[nodiscard]] std::vector<std::pair<std::string_view, std::uint64_t>> unsupported_commands(
    const redis::Totals& totals);

}  // namespace leasehold::server
