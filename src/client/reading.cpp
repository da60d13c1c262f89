#include "reading.h"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

namespace leasehold::client {

void Poller::sleep(Instant deadline) {
  constexpr Milliseconds kLongestPause{10};
  std::this_thread::sleep_for(std::min(pause_, time_until(deadline)));
  pause_ = std::min(pause_ * 2, kLongestPause);
}

Reading::Reading(ReadContext& context, Keys keys, const BatchLoader& loader,
                 const ReadOptions& options)
    : context_{context}, loader_{loader}, options_{options}, deadline_{deadline_in(options.wait)} {
  wants_.reserve(keys.size());
  for (const std::string_view key : keys) wants_.push_back({key, &context.fleet.home_of(key)});
}

Reading::~Reading() {
  for (Want& want : wants_) release(want);
}

Reading::Wants Reading::open_wants() {
  Wants open;
  for (Want& want : wants_) {
    if (want.is_open()) open.push_back(&want);
  }
  return open;
}

void Reading::ask(const Wants& wants) {
  ByServer<Want*> groups;
  for (Want* want : wants) groups[want->server].push_back(want);
  for (const auto& [server, group] : groups) {
    std::vector<std::string_view> keys;
    keys.reserve(group.size());
    for (const Want* want : group) keys.push_back(want->key);
    try {
      context_.invalidator.prepare_read(*server);
      std::vector<Lookup> answers = context_.scheme.look_up(*server, keys, options_);
      for (std::size_t i = 0; i < group.size(); ++i) take(*group[i], std::move(answers[i]));
    } catch (const Unavailable& error) {
      report(error);
      for (Want* want : group) {
        want->lookup = {};
        want->abandoned = true;
      }
    }
  }
}

// Whether the wait ended in anything but another Wait.
bool Reading::park(Want& want) {
  try {
    auto lookup = context_.scheme.park(*want.server, want.key, options_, time_until(deadline_));
    if (!lookup || lookup->answer == Answer::wait) return false;
    take(want, std::move(*lookup));
  } catch (const Unavailable& error) {
    report(error);
    want.abandoned = true;
  }
  return true;
}

void Reading::take(Want& want, Lookup lookup) {
  want.lookup = std::move(lookup);
  if (want.lookup.lease) return;
  if (want.lookup.answer == Answer::wait) {
    want.waited = true;
    want.abandoned = context_.running.is_loading(want.key);
    return;
  }
  const Origin fresh = want.waited ? Origin::waited : Origin::hit;
  want.result = {std::move(want.lookup.value),
                 want.lookup.answer == Answer::stale ? Origin::stale : fresh};
}

void Reading::resolve() {
  Poller poller;
  while (true) {
    load_leased();
    Wants waiting = open_wants();
    if (waiting.empty() || now() >= deadline_) return;
    // A connection can park only its last request, so a batch waits for one key at a time.
    if (park(*waiting.front())) {
      waiting.erase(waiting.begin());
    } else {
      poller.sleep(deadline_);
    }
    ask(waiting);
  }
}

void Reading::load_leased() {
  Wants leased = open_wants();
  std::erase_if(leased, [](const Want* want) { return !want->lookup.lease; });
  if (leased.empty()) return;

  std::vector<Loaded> loaded;
  try {
    loaded = load(leased);
  } catch (...) {
    const bool covered = substitute(leased);
    for (Want* want : leased) release(*want);
    if (!covered) throw;
    return;
  }

  ByServer<Want*> wants;
  ByServer<Fill> fills;
  for (std::size_t i = 0; i < leased.size(); ++i) {
    Want& want = *leased[i];
    const Lease& lease = *want.lookup.lease;
    const bool below_floor = loaded[i].version && *loaded[i].version < lease.floor;
    want.result = {loaded[i].value, below_floor ? Origin::stale : Origin::loaded};
    wants[want.server].push_back(&want);
    fills[want.server].push_back({lease, loaded[i], jittered_ttl(loaded[i], options_)});
  }
  for (const auto& [server, group] : wants) fill(*server, group, fills[server]);
}

std::vector<Loaded> Reading::load(const Wants& wants) {
  std::vector<Load> loads;
  for (const Want* want : wants) {
    const std::optional<Lease>& lease = want->lookup.lease;
    loads.push_back({want->key, lease ? lease->floor : 0, !lease});
  }
  const RunningLoads::Scope scope{context_.running, loads};
  std::vector<Loaded> loaded = loader_(loads);
  if (loaded.size() != loads.size()) {
    throw std::invalid_argument{"the batch loader returned " + std::to_string(loaded.size()) +
                                " results for " + std::to_string(loads.size()) + " keys"};
  }
  return loaded;
}

void Reading::fill(Server& server, const Wants& wants, std::span<const Fill> fills) {
  try {
    context_.scheme.fill(server, fills);
    for (Want* want : wants) want->lookup.lease.reset();
  } catch (const Error& error) {
    report(error);
    for (Want* want : wants) release(*want);
  }
}

void Reading::release(Want& want) {
  const std::optional<Lease> lease = std::exchange(want.lookup.lease, std::nullopt);
  if (!lease || !context_.scheme.is_exclusive()) return;
  try {
    want.server->check_worth_asking();
    context_.scheme.release(*want.server, *lease);
  } catch (const Error& error) {
    report(error);  // The lease will lapse.
  }
}

void Reading::fall_back(Instant deadline) {
  Wants unanswered;
  for (Want& want : wants_) {
    if (want.result) continue;
    release(want);
    unanswered.push_back(&want);
  }
  if (unanswered.empty()) return;
  try {
    // A nested fallback runs in its outer one's place, which could otherwise be the last.
    const bool nested = context_.running.is_falling_back();
    const Slots::Held slot = nested ? nullptr : context_.fallbacks.take(deadline);
    if (!nested && !slot) {
      throw Overloaded{"the cache gave no answer, and the limit of " +
                       std::to_string(context_.options.max_fallbacks) +
                       " fallbacks at once is reached"};
    }
    std::vector<Loaded> loaded = load(unanswered);
    for (std::size_t i = 0; i < loaded.size(); ++i) {
      unanswered[i]->result = {std::move(loaded[i].value), Origin::fallback};
    }
  } catch (...) {
    if (!substitute(unanswered)) throw;
  }
}

bool Reading::substitute(const Wants& wants) {
  const ReadOptions tolerant{.accept_stale = options_.stale_on_error};
  for (Want* want : wants) {
    Lookup copy = {want->lookup.answer, want->lookup.value};
    if (copy.answer != Answer::hit) {  // A hit was being refreshed early, and is still current.
      if (options_.stale_on_error == Milliseconds{0}) return false;
      try {
        context_.invalidator.prepare_read(*want->server);
        copy = context_.scheme.look_up(*want->server, {&want->key, 1}, tolerant).front();
        if (copy.lease) context_.scheme.release(*want->server, *copy.lease);
      } catch (const Error& error) {
        report(error);
        return false;
      }
    }
    if (copy.answer != Answer::hit && copy.answer != Answer::stale) return false;
    want->result = {std::move(copy.value),
                    copy.answer == Answer::hit ? Origin::hit : Origin::stale};
  }
  report(Error{"a load failed, and a cached copy was used instead"});
  return true;
}

void Reading::report(const Error& error) const {
  if (context_.options.on_error) context_.options.on_error(error);
}

}  // namespace leasehold::client
