#include "lease/leases.h"

#include <algorithm>
#include <ranges>

namespace leasehold::lease {
namespace {

constexpr std::size_t kMaxLeasesPerKey = 32;

}  // namespace

// Newest first, since a client that chooses CAS values may choose one again.
Leases::Lease* Leases::find_lease(State& state, std::uint64_t token, Instant now) {
  for (Lease& lease : std::views::reverse(state.leases)) {
    if (lease.token == token && now < lease.forgotten_at) return &lease;
  }
  return nullptr;
}

Instant Leases::next_grant(State& state, Instant now) {
  Instant due;
  if (state.previous_token != 0) {
    const Lease* previous = find_lease(state, state.previous_token, now);
    const bool working =
        previous != nullptr && previous->overtaken_tick == 0 && !previous->disconnected;
    due = working ? previous->works_until : state.paced_until;
  }
  // At most two holders at once: wait until all but one have stopped.
  Instant last_stop;
  Instant last_but_one;
  for (const Lease& lease : state.leases) {
    if (lease.disconnected) continue;
    last_but_one = std::max(last_but_one, std::min(last_stop, lease.works_until));
    last_stop = std::max(last_stop, lease.works_until);
  }
  return std::max({due, last_but_one, state.spaced_until});
}

// A key with parked readers is judged at once, so any who park now came after the invalidation.
void Leases::catch_up(Entry& entry) {
  if (!bulk_.any_after(entry.judged_tick)) return;
  if (const Watermark mark = bulk_.after(entry.judged_tick, entry.key())) {
    const bool flushed = entry.judged_tick < bulk_.flush_tick(entry.key().database);
    overtake(entry, flushed ? Cause::newer_value : Cause::invalidation, mark.first_at);
  }
  entry.judged_tick = sequence_.last();
}

Leases::Entry* Leases::find(Key key) {
  Entry* const entry = table_.find(key);
  if (entry != nullptr) catch_up(*entry);
  return entry;
}

Leases::Entry& Leases::obtain(Key key, Instant now) {
  constexpr int kMostForgottenAtOnce = 16;
  Entry* entry = find(key);
  if (entry != nullptr) {
    table_.touch(*entry);
  } else {
    entry = &table_.add(key, {std::pmr::vector<Lease>{&share_}, sequence_.last()});
  }
  for (int left = kMostForgottenAtOnce; left > 0 && share_.full(); --left) {
    Entry* const oldest = table_.least_recently_used();
    if (oldest == nullptr || oldest == entry) break;
    for (const Lease& lease : oldest->leases) {
      if (now < lease.forgotten_at) statistics_.count(Counter::leases_forgotten);
    }
    table_.erase(*oldest);
  }
  return *entry;
}

Leases::Lease& Leases::remember(Entry& entry, std::uint64_t token, Instant now) {
  if (entry.leases.size() == kMaxLeasesPerKey) {
    entry.leases.erase(entry.leases.begin());
    statistics_.count(Counter::leases_forgotten);
  }
  const Fence fence = fences_.around(entry.key(), now);
  entry.leases.push_back({.token = token,
                          .floor = fence.floor_at(now),
                          .granted_at = now,
                          .forgotten_at = now + kRememberedFor,
                          .embargoed = fence.embargoes(now)});
  return entry.leases.back();
}

Leases::Lease& Leases::public_lease(Entry& entry, std::uint64_t token, TokenScope scope,
                                    Instant now) {
  Lease* lease = find_lease(entry, token, now);
  if (lease == nullptr || lease->overtaken_tick != 0) lease = &remember(entry, token, now);
  lease->scope = scope;
  return *lease;
}

Grant Leases::hand_out(Entry& entry, Lease& lease, CallerId holder, const Terms& terms,
                       Instant now) {
  lease.holder = holder;
  lease.disconnected = false;
  lease.works_until = now + terms.lifetime;
  lease.forgotten_at = now + std::max(kRememberedFor, terms.lifetime);
  entry.previous_token = lease.token;
  entry.paced_until = now + terms.pace;
  entry.spaced_until = now + terms.min_interval;
  statistics_.count(Counter::lease_grants);
  return {lease.token, lease.floor};
}

Grant Leases::grant(Entry& entry, CallerId holder, const Terms& terms, Instant now) {
  Lease& lease = remember(entry, sequence_.number(sequence_.next()), now);
  return hand_out(entry, lease, holder, terms, now);
}

void Leases::serve_waiters(Entry& entry, const CallContext& call) {
  const Instant now = call.now.at;
  while (!entry.waiters.empty()) {
    const Instant due = next_grant(entry, now);
    if (now < due) {
      // The first in the queue keeps the timer for all. Waking it makes it set that timer.
      if (Waiter& first = entry.waiters.first(); due < first.resume_at) {
        first.resume_at = due;
        call.wakeups.push_back(first.caller);
      }
      return;
    }
    Waiter& first = entry.waiters.wake_first(call);
    first.grant = grant(entry, first.caller, first.terms, now);
  }
  table_.set_pinned(entry, false);
}

void Leases::serve_next(Entry& entry, const CallContext& call) {
  const Instant now = call.now.at;
  std::erase_if(entry.leases, [&](const Lease& lease) { return now >= lease.forgotten_at; });
  serve_waiters(entry, call);
  if (entry.leases.empty() && entry.waiters.empty() && now >= next_grant(entry, now)) {
    table_.erase(entry);
  }
}

void Leases::serve_next(Key key, const CallContext& call) {
  if (Entry* entry = find(key)) serve_next(*entry, call);
}

std::optional<Grant> Leases::ask(Key key, const Terms& terms, const CallContext& call) {
  const Instant now = call.now.at;
  Entry& entry = obtain(key, now);
  serve_waiters(entry, call);
  if (now < next_grant(entry, now)) return std::nullopt;
  return grant(entry, call.caller, terms, now);
}

void Leases::publish(Key key, std::uint64_t token, const CallContext& call) {
  public_lease(obtain(key, call.now.at), token, TokenScope::readers, call.now.at);
}

Grant Leases::claim(Key key, std::uint64_t token, TokenScope scope, const Terms& terms,
                    const CallContext& call) {
  const Instant now = call.now.at;
  Entry& entry = obtain(key, now);
  // A claim never waits, so parked readers are served first.
  serve_waiters(entry, call);
  return hand_out(entry, public_lease(entry, token, scope, now), call.caller, terms, now);
}

bool Leases::is_valid(Key key, std::uint64_t token, Instant now) {
  Entry* entry = find(key);
  const Lease* lease = entry != nullptr ? find_lease(*entry, token, now) : nullptr;
  return lease != nullptr && lease->overtaken_tick == 0;
}

bool Leases::is_held(Key key, Instant now) {
  const Entry* entry = find(key);
  return entry != nullptr && std::ranges::any_of(entry->leases, [&](const Lease& lease) {
           return lease.overtaken_tick == 0 && now < lease.works_until &&
                  (lease.scope != TokenScope::holder || !lease.disconnected);
         });
}

bool Leases::park(Key key, Waiter& waiter, const CallContext& call) {
  Entry& entry = obtain(key, call.now.at);
  if (entry.waiters.full()) return false;
  waiter.arrival = sequence_.next();
  if (entry.waiters.empty()) {
    waiter.resume_at = std::min(waiter.deadline, next_grant(entry, call.now.at));
  }
  entry.waiters.add(waiter);
  table_.set_pinned(entry, true);
  return true;
}

void Leases::unpark(Key key, Waiter& waiter, const CallContext& call) {
  Entry& entry = *find(key);
  entry.waiters.remove(waiter);
  serve_next(entry, call);
}

bool Leases::has_waiters(Key key) {
  const Entry* entry = find(key);
  return entry != nullptr && !entry->waiters.empty();
}

bool Leases::deliver(Key key, const std::shared_ptr<const Delivery>& delivery, std::uint64_t before,
                     const CallContext& call) {
  Entry* entry = find(key);
  return entry != nullptr && entry->waiters.deliver(delivery, before, call);
}

Redemption Leases::redeem(Key key, std::uint64_t token, std::optional<std::uint64_t> version,
                          Instant now) {
  Entry* entry = find(key);
  const Lease* lease = entry != nullptr ? find_lease(*entry, token, now) : nullptr;
  if (lease == nullptr) return {};

  Redemption redemption{.kind = Redemption::Kind::valid, .scope = lease->scope};
  const auto place = entry->leases.begin() + (lease - entry->leases.data());
  // An absent version compares below every floor.
  if (lease->embargoed || version < lease->floor) {
    redemption.kind = Redemption::Kind::fenced;
  } else if (lease->overtaken_tick != 0) {
    redemption.kind = Redemption::Kind::overtaken;
    redemption.newest_copy = !lease->superseded;
    redemption.overtaken_tick = lease->overtaken_tick;
    redemption.overtaken_at = lease->overtaken_at;
    std::for_each(entry->leases.begin(), place, [](Lease& earlier) { earlier.superseded = true; });
  }
  entry->leases.erase(place);
  if (entry->previous_token == token) entry->previous_token = 0;
  return redemption;
}

void Leases::overtake(Entry& entry, Cause cause, Instant at) {
  const std::uint64_t tick = sequence_.next();
  for (Lease& lease : entry.leases) {
    lease.superseded = lease.superseded || cause == Cause::newer_value;
    if (lease.overtaken_tick != 0) continue;
    lease.overtaken_tick = tick;
    lease.overtaken_at = std::max(at, lease.granted_at);
  }
}

void Leases::overtake(Key key, Cause cause, const CallContext& call) {
  if (Entry* entry = find(key)) {
    overtake(*entry, cause, call.now.at);
    serve_next(*entry, call);
  }
}

void Leases::wake_prefix(std::string_view prefix, const CallContext& call) {
  table_.for_each_pinned([&](Entry& entry) {
    if (!entry.key().text.starts_with(prefix)) return;
    catch_up(entry);
    serve_next(entry, call);
  });
}

bool Leases::release(Key key, std::uint64_t token, NextGrant next, const CallContext& call) {
  Entry* entry = find(key);
  if (entry == nullptr || find_lease(*entry, token, call.now.at) == nullptr) return false;
  std::erase_if(entry->leases, [&](const Lease& lease) { return lease.token == token; });
  if (next == NextGrant::at_once && entry->previous_token == token) entry->previous_token = 0;
  statistics_.count(Counter::lease_releases);
  serve_next(*entry, call);
  return true;
}

void Leases::disconnect(std::uint64_t hash, std::uint64_t token, const CallContext& call) {
  Lease* lease = nullptr;
  Entry* entry = table_.find_if(hash, [&](Entry& candidate) {
    lease = find_lease(candidate, token, call.now.at);
    return lease != nullptr && lease->holder == call.caller;
  });
  if (entry == nullptr) return;
  catch_up(*entry);
  lease->disconnected = true;
  serve_next(*entry, call);
}

bool Leases::sweep(const SweepStep& step, const CallContext& call) {
  return sweep_.step(table_, step, [&](Entry& entry) {
    catch_up(entry);
    serve_next(entry, call);
  });
}

}  // namespace leasehold::lease
