#include "drill/ranking.h"

#include <algorithm>

namespace leasehold::drill {
namespace {

using Contenders = std::vector<const Measurement*>;

// Keeps those whose figure exceeds the lowest by at most a tenth of it, or at most `slack`.
template <typename Figure>
void keep_lowest(Contenders& contenders, Figure figure_of, std::uint64_t slack) {
  if (contenders.empty()) return;
  const std::uint64_t lowest = figure_of(std::ranges::min(contenders, {}, figure_of));
  const std::uint64_t limit = lowest + std::max(lowest / 10, slack);
  std::erase_if(contenders, [&](const Measurement* each) { return figure_of(each) > limit; });
}

std::uint64_t total_queries(const Measurement* measurement) { return measurement->queries.size(); }
std::uint64_t p99_micros(const Measurement* measurement) { return measurement->p99.count(); }

}  // namespace

std::vector<client::Strategy> best_strategies(const Outcome& outcome) {
  if (outcome.measurements.size() < 2) return {};
  Contenders contenders;
  for (const Measurement& measurement : outcome.measurements) {
    if (!measurement.was_stale() && measurement.cache_errors == 0) {
      contenders.push_back(&measurement);
    }
  }
  keep_lowest(contenders, total_queries, 0);
  keep_lowest(contenders, p99_micros, Micros{Duration{1}}.count());

  std::vector<client::Strategy> best(contenders.size());
  std::ranges::transform(contenders, best.begin(), &Measurement::strategy);
  return best;
}

}  // namespace leasehold::drill
