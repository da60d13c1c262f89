#include "reader.h"

#include <map>
#include <utility>

namespace leasehold::client {
namespace {

// Where the cache lets only one caller load, a group must not queue behind an earlier one: the
// server answers a parked reader within two loads, and queueing would double that. Groups then only
// save connections, so they are spaced closely: n of them cover a wait of n * n / 4 ms.
constexpr std::chrono::microseconds kCloseSpacing{500};

// Elsewhere each group may load, so they go one at a time.
constexpr std::chrono::microseconds kOneAtATime = kLongestWait;

}  // namespace

Reader::Reader(const Options& options, const Scheme& scheme, Fleet& fleet)
    : context_{options, scheme, fleet},
      misses_{scheme.is_exclusive() ? kCloseSpacing : kOneAtATime},
      fallbacks_{kOneAtATime} {}

Result Reader::get(std::string_view key, const Loader& loader, const ReadOptions& options) {
  const BatchLoader load_one = [&](std::span<const Load> loads) {
    std::vector<Loaded> loaded;
    loaded.push_back(loader(loads.front()));
    return loaded;
  };
  Reading reading{context_, {&key, 1}, load_one, options};
  Reading::Want& want = reading.wants().front();
  reading.ask();
  if (want.result) return std::move(*want.result);

  if (context_.options.coalesce && !context_.running.is_loading(key)) {
    resolve_together(reading);
    fall_back_together(reading, deadline_in(options.wait));
  } else {
    reading.resolve();
    reading.fall_back(deadline_in(options.wait));
  }
  return std::move(*want.result);
}

void Reader::resolve_together(Reading& reading) {
  Reading::Want& want = reading.wants().front();
  const bool exclusive = context_.scheme.is_exclusive();
  if (exclusive && want.lookup.lease) return reading.resolve();

  while (want.is_open()) {
    auto [led, result] = misses_.share(want.key, reading.deadline(), [&](bool alone) {
      want.waited |= !alone;
      // A lease from before the followers came could miss a write that they know of.
      if (!exclusive && want.waited) reading.ask();
      reading.resolve();
      return want.result;
    });
    if (led) return;
    if (result) want.result = {std::move(result->value), Origin::waited};
    if (now() >= reading.deadline()) return;
    want.waited = true;
  }
}

void Reader::fall_back_together(Reading& reading, Instant deadline) {
  Reading::Want& want = reading.wants().front();
  const auto work = [&](bool /*alone*/) {
    reading.fall_back(deadline);
    return want.result;
  };
  // Inside a fallback, do not wait for a group that may be waiting for this thread's place.
  while (!want.result && now() < deadline && !context_.running.is_falling_back()) {
    want.result = fallbacks_.share(want.key, deadline, work).result;
  }
  reading.fall_back(deadline);
}

std::vector<Result> Reader::get_many(std::span<const std::string> keys, const BatchLoader& loader,
                                     const ReadOptions& options) {
  std::vector<std::string_view> distinct;
  std::map<std::string_view, std::size_t> positions;
  for (const std::string& key : keys) {
    if (positions.try_emplace(key, distinct.size()).second) distinct.emplace_back(key);
  }
  Reading reading{context_, distinct, loader, options};
  reading.ask();
  reading.resolve();
  reading.fall_back(deadline_in(options.wait));

  std::vector<Result> results;
  results.reserve(keys.size());
  for (const std::string& key : keys) results.push_back(*reading.wants()[positions[key]].result);
  return results;
}

}  // namespace leasehold::client
