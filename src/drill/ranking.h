#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "drill/outcome.h"

namespace leasehold::drill {

inline constexpr std::array<std::string_view, 2> kRankingRule{
    "Best means no stale value and no cache error, then the fewest queries, then the lowest p99.",
    "Figures within 10% of the lowest are tied, as are times within 1 ms."};

// The strategies that kRankingRule leaves, in the order in which they ran. None if fewer than two
// ran, since nothing was then compared.
[[nodiscard]] std::vector<client::Strategy> best_strategies(const Outcome& outcome);

}  // namespace leasehold::drill
