#include "monitor/shortages.h"

#include <fmt/core.h>

#include <utility>

#include "advice/wording.h"
#include "monitor/snapshot.h"

namespace leasehold::monitor {
namespace {

constexpr Duration kOverAfter = std::chrono::minutes{1};
constexpr Duration kLogInterval = std::chrono::minutes{10};

constexpr std::array<Shortage, Shortages::kKinds> kShortages{{
    {Counter::store_no_memory, "Writes are refused for want of memory", "refused",
     "Their keys are not cached. Raise -m, or leave out -M so that old items make room."},
    {Counter::store_too_large, "Values are too large to be cached", "refused",
     "Each read of them goes to your database. Raise -I, or cache less in one key."},
    {Counter::floors_widened, "Floors and embargoes do not fit in memory", "widened",
     "Until they end, leased fills of other keys in the same group may be refused."},
    {Counter::leases_forgotten, "Leases do not fit in memory", "forgotten",
     "Their fills are refused, so those keys are loaded again."},
    {Counter::guard_forgotten, "The guard cannot keep every unfilled miss", "forgotten",
     "A stale set that follows one of them is neither seen nor stopped. The usual causes are a "
     "pool, which needs a pooled mode, and lookups that never fill, which need guard = \"off\"."},
    {Counter::guard_approximated, "The guard keeps some misses only approximately", "approximated",
     "They are covered for a minute, and under one unrelated write in 1,000 may be taken for a "
     "stale set. Lookups that never fill are the usual cause: set guard = \"off\" for their "
     "prefix."},
    {Counter::deletes_not_repeated, "Repeats of invalidations do not fit in memory", "given up",
     "Those keys were invalidated only once. Shorten delete-again-after, or raise -m."},
    {Counter::prefix_invalidations_delayed, "Prefixes are invalidated faster than they are swept",
     "answered late", "They stay exact, and no other key is affected."},
}};

}  // namespace

std::vector<std::string> Shortages::add(const Counters& counters, Instant now) {
  std::vector<std::string> lines;
  for (std::size_t kind = 0; kind < kKinds; ++kind) {
    const Shortage& shortage = kShortages.at(kind);
    auto& [total, episode, log_at] = trackers_.at(kind);
    const std::uint64_t latest = counters[shortage.counter];
    const std::uint64_t more = growth(std::exchange(total, latest), latest);
    if (episode && now - episode->last_seen >= kOverAfter) episode.reset();
    if (more == 0) continue;
    if (!episode) log_at = now;
    episode = Episode{&shortage, (episode ? episode->count : 0) + more, now};
    if (now < log_at) continue;
    log_at = now + kLogInterval;
    lines.push_back(fmt::format("warning: {}: {} {}. {}", shortage.title, episode->count,
                                shortage.counted, shortage.effect));
  }
  return lines;
}

std::vector<advice::Notice> Shortages::current() const {
  std::vector<advice::Notice> notices;
  for (const auto& [total, episode, log_at] : trackers_) {
    if (!episode) continue;
    const auto& [counter, title, counted, effect] = *episode->shortage;
    notices.push_back(
        {std::string{title},
         fmt::format("{} {}, some in the last minute.", advice::number(episode->count), counted),
         std::string{effect}});
  }
  return notices;
}

}  // namespace leasehold::monitor
