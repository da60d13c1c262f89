#include "read_call.h"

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

ReadCall::ReadCall(ReadContext& context, Keys keys, const BatchLoader& loader,
                   const ReadOptions& options)
    : context_{context}, loader_{loader}, options_{options}, deadline_{deadline_in(options.wait)} {
  reads_.reserve(keys.size());
  for (const std::string_view key : keys) reads_.push_back({key, &context.fleet.home_of(key)});
}

ReadCall::~ReadCall() {
  for (KeyRead& read : reads_) release(read);
}

ReadCall::KeyReads ReadCall::open_reads() {
  KeyReads open;
  for (KeyRead& read : reads_) {
    if (read.is_open()) open.push_back(&read);
  }
  return open;
}

void ReadCall::ask(const KeyReads& reads) {
  ByServer<KeyRead*> groups;
  for (KeyRead* read : reads) groups[read->server].push_back(read);
  for (const auto& [server, group] : groups) {
    std::vector<std::string_view> keys;
    keys.reserve(group.size());
    for (const KeyRead* read : group) keys.push_back(read->key);
    try {
      context_.invalidator.prepare_read(*server);
      std::vector<Lookup> answers = context_.scheme.look_up(*server, keys, options_);
      for (std::size_t i = 0; i < group.size(); ++i) take(*group[i], std::move(answers[i]));
    } catch (const Unavailable& error) {
      report(error);
      for (KeyRead* read : group) {
        read->lookup = {};
        read->abandoned = true;
      }
    }
  }
}

// Whether the wait ended in anything but another Wait.
bool ReadCall::park(KeyRead& read) {
  try {
    auto lookup = context_.scheme.park(*read.server, read.key, options_, time_until(deadline_));
    if (!lookup || lookup->answer == Answer::wait) return false;
    take(read, std::move(*lookup));
  } catch (const Unavailable& error) {
    report(error);
    read.abandoned = true;
  }
  return true;
}

void ReadCall::take(KeyRead& read, Lookup lookup) {
  read.lookup = std::move(lookup);
  if (read.lookup.lease) return;
  if (read.lookup.answer == Answer::wait) {
    read.waited = true;
    read.abandoned = context_.running.is_loading(read.key);
    return;
  }
  const Origin fresh = read.waited ? Origin::waited : Origin::hit;
  read.result = {std::move(read.lookup.value),
                 read.lookup.answer == Answer::stale ? Origin::stale : fresh};
}

void ReadCall::begin_batch() {
  // A server remembers a bounded number of leases, and would forget other callers' for these.
  constexpr std::size_t kMostLeases = 1000;
  KeyReads part;
  for (KeyRead& read : reads_) {
    if (part.size() == kMostLeases) {
      ask(std::exchange(part, {}));
      load_leased();
    }
    part.push_back(&read);
  }
  ask(part);
}

void ReadCall::resolve() {
  Poller poller;
  while (true) {
    load_leased();
    KeyReads waiting = open_reads();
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

void ReadCall::load_leased() {
  KeyReads leased = open_reads();
  std::erase_if(leased, [](const KeyRead* read) { return !read->lookup.lease; });
  if (leased.empty()) return;

  std::vector<Loaded> loaded;
  try {
    loaded = load(leased);
  } catch (...) {
    const bool covered = substitute(leased);
    for (KeyRead* read : leased) release(*read);
    if (!covered) throw;
    return;
  }

  ByServer<KeyRead*> reads;
  ByServer<Fill> fills;
  for (std::size_t i = 0; i < leased.size(); ++i) {
    KeyRead& read = *leased[i];
    const Lease& lease = *read.lookup.lease;
    const bool below_floor = loaded[i].version && *loaded[i].version < lease.floor;
    read.result = {loaded[i].value, below_floor ? Origin::stale : Origin::loaded};
    reads[read.server].push_back(&read);
    fills[read.server].push_back({lease, loaded[i], jittered_ttl(loaded[i], options_)});
  }
  for (const auto& [server, group] : reads) fill(*server, group, fills[server]);
}

std::vector<Loaded> ReadCall::load(const KeyReads& reads) {
  std::vector<Load> loads;
  for (const KeyRead* read : reads) {
    const std::optional<Lease>& lease = read->lookup.lease;
    loads.push_back({read->key, lease ? lease->floor : 0, !lease});
  }
  const RunningLoads::Scope scope{context_.running, loads};
  std::vector<Loaded> loaded = loader_(loads);
  if (loaded.size() != loads.size()) {
    throw std::invalid_argument{"the batch loader returned " + std::to_string(loaded.size()) +
                                " results for " + std::to_string(loads.size()) + " keys"};
  }
  return loaded;
}

void ReadCall::fill(Server& server, const KeyReads& reads, std::span<const Fill> fills) {
  try {
    context_.scheme.fill(server, fills);
    for (KeyRead* read : reads) read->lookup.lease.reset();
  } catch (const Error& error) {
    report(error);
    for (KeyRead* read : reads) release(*read);
  }
}

void ReadCall::release(KeyRead& read) {
  const std::optional<Lease> lease = std::exchange(read.lookup.lease, std::nullopt);
  if (!lease || !context_.scheme.is_exclusive()) return;
  try {
    read.server->check_worth_asking();
    context_.scheme.release(*read.server, *lease);
  } catch (const Error& error) {
    report(error);  // The lease will lapse.
  }
}

void ReadCall::fall_back(Instant deadline) {
  KeyReads unanswered;
  for (KeyRead& read : reads_) {
    if (read.result) continue;
    release(read);
    unanswered.push_back(&read);
  }
  if (unanswered.empty()) return;
  try {
    // A nested fallback shares the outer one's slot, since there may be no other.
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

bool ReadCall::substitute(const KeyReads& reads) {
  const ReadOptions tolerant{.accept_stale = options_.stale_on_error};
  for (KeyRead* read : reads) {
    Lookup copy = {read->lookup.answer, read->lookup.value};
    if (copy.answer != Answer::hit) {  // A hit was being refreshed early, and is still current.
      if (options_.stale_on_error == Milliseconds{0}) return false;
      try {
        context_.invalidator.prepare_read(*read->server);
        copy = context_.scheme.look_up(*read->server, {&read->key, 1}, tolerant).front();
        if (copy.lease) context_.scheme.release(*read->server, *copy.lease);
      } catch (const Error& error) {
        report(error);
        return false;
      }
    }
    if (copy.answer != Answer::hit && copy.answer != Answer::stale) return false;
    read->result = {std::move(copy.value),
                    copy.answer == Answer::hit ? Origin::hit : Origin::stale};
  }
  report(Error{"a load failed, and a cached copy was used instead"});
  return true;
}

void ReadCall::report(const Error& error) const {
  if (context_.options.on_error) context_.options.on_error(error);
}

}  // namespace leasehold::client
