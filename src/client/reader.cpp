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
  ReadCall call{context_, {&key, 1}, load_one, options};
  ReadCall::KeyRead& read = call.reads().front();
  call.ask();
  if (read.result) return std::move(*read.result);

  if (context_.options.coalesce && !context_.running.is_loading(key)) {
    resolve_together(call);
    fall_back_together(call, deadline_in(options.wait));
  } else {
    call.resolve();
    call.fall_back(deadline_in(options.wait));
  }
  return std::move(*read.result);
}

void Reader::resolve_together(ReadCall& call) {
  ReadCall::KeyRead& read = call.reads().front();
  const bool exclusive = context_.scheme.is_exclusive();
  if (exclusive && read.lookup.lease) return call.resolve();

  while (read.is_open()) {
    auto [led, result] = misses_.share(read.key, call.deadline(), [&](bool alone) {
      read.waited |= !alone;
      // A lease from before the followers came could miss a write that they know of.
      if (!exclusive && read.waited) call.ask();
      call.resolve();
      return read.result;
    });
    if (led) return;
    if (result) read.result = {std::move(result->value), Origin::waited};
    if (now() >= call.deadline()) return;
    read.waited = true;
  }
}

void Reader::fall_back_together(ReadCall& call, Instant deadline) {
  ReadCall::KeyRead& read = call.reads().front();
  const auto work = [&](bool /*alone*/) {
    call.fall_back(deadline);
    return read.result;
  };
  // Inside a fallback, do not wait for a group that may be waiting for this thread's slot.
  while (!read.result && now() < deadline && !context_.running.is_falling_back()) {
    read.result = fallbacks_.share(read.key, deadline, work).result;
  }
  call.fall_back(deadline);
}

std::vector<Result> Reader::get_many(std::span<const std::string> keys, const BatchLoader& loader,
                                     const ReadOptions& options) {
  std::vector<std::string_view> distinct;
  std::map<std::string_view, std::size_t> positions;
  for (const std::string& key : keys) {
    if (positions.try_emplace(key, distinct.size()).second) distinct.emplace_back(key);
  }
  ReadCall call{context_, distinct, loader, options};
  call.begin_batch();
  call.resolve();
  call.fall_back(deadline_in(options.wait));

  std::vector<Result> results;
  results.reserve(keys.size());
  for (const std::string& key : keys) results.push_back(*call.reads()[positions[key]].result);
  return results;
}

}  // namespace leasehold::client
