#include "advice/leftover_verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "advice/wording.h"

namespace leasehold::advice {
namespace {

bool is_in_memcached_keyspace(const Leftover& leftover) { return leftover.database == 0; }

bool may_invalidate_whole(const KeySet& set, const std::vector<KeySet>& all_sets) {
  const auto would_be_lost = [&](const KeySet& other) {
    return other.name.starts_with(set.name) &&
           (other.use.role != Role::copy || other.traffic.creations > 0);
  };
  return !set.too_wide && is_readable(set.name) && set.name.find('*') == std::string::npos &&
         std::ranges::all_of(set.leftovers, is_in_memcached_keyspace) &&
         std::ranges::none_of(all_sets, would_be_lost);
}

// Those that `leasehold invalidate` is sure to take.
std::vector<std::string> keys_to_name(const std::vector<Leftover>& leftovers) {
  constexpr std::size_t kMostKeys = 50;
  constexpr std::size_t kLongestKey = 186;
  std::vector<std::string> keys;
  for (const Leftover& leftover : leftovers) {
    const std::string& key = leftover.key;
    if (keys.size() < kMostKeys && !key.empty() && key.size() <= kLongestKey && is_readable(key) &&
        is_in_memcached_keyspace(leftover)) {
      keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace

Verdict leftover_verdict(const KeySet& set, const std::vector<KeySet>& all_sets,
                         const std::vector<std::string>& servers) {
  constexpr std::size_t kFewKeys = 5;
  const bool are_copies = set.use.role == Role::copy;
  const bool is_certain = are_copies && set.use.fills == Fills::traced;
  Verdict verdict{
      Verdict::Kind::leftover, set.leftovers.size(),
      fmt::format("Old values {} served on {}", is_certain ? "are still" : "may still be",
                  keys_called(set.name)),
      fmt::format("Stale sets there have stopped, but they left at least {}. A change of policy "
                  "removes none.",
                  counted(set.leftovers.size(), "value", "values"))};
  const std::vector<std::string> keys = keys_to_name(set.leftovers);
  std::string command = "leasehold invalidate";
  for (const std::string& server : servers) command += " -s " + shell_word(server);

  if (!are_copies) {
    verdict.advice = "If they copy a database, “leasehold probe” finds them.";
  } else if ((keys.empty() || keys.size() > kFewKeys) && may_invalidate_whole(set, all_sets)) {
    verdict.advice = "Invalidate the prefix to be rid of them. All its keys are then loaded again.";
    verdict.command = command + " --prefix=" + shell_word(set.name);
  } else if (!keys.empty()) {
    verdict.advice = "Invalidate them to be rid of them. “leasehold probe” finds any others.";
    verdict.command = command + " --";
    for (const std::string& key : keys) verdict.command += " " + shell_word(key);
  } else {
    verdict.advice = "Delete them from your application. “leasehold probe” finds them.";
  }
  return verdict;
}

}  // namespace leasehold::advice
