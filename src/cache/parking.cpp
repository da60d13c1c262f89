#include "cache/parking.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cache/guarding.h"

namespace leasehold::cache {
namespace {

using Behind = ParkedRead::Behind;

std::optional<Parked> park(const Call& call, Behind behind, Duration longest,
                           const lease::Terms& terms) {
  if (longest <= Duration::zero() || !call.may_wait) return std::nullopt;
  const Instant deadline = call.now() + std::min(longest, lease::kLongestPark);
  ParkedRead& parked = call.caller.parked.emplace(ParkedRead{.behind = behind,
                                                             .waiter = {.caller = call.caller.id,
                                                                        .terms = terms,
                                                                        .parked_at = call.now(),
                                                                        .deadline = deadline,
                                                                        .resume_at = deadline}});
  const bool queued = behind == Behind::miss
                          ? call.shard.guard.park(call.key, call.rule(), parked.waiter)
                          : call.shard.leases.park(call.key, parked.waiter, call.lease_context());
  if (!queued) {
    if (behind == Behind::lease) call.count(Counter::lease_parks_refused);
    call.caller.parked.reset();
    return std::nullopt;
  }
  parked.key = call.key.text;
  parked.database = call.key.database;
  call.count(behind == Behind::miss ? Counter::guard_parks : Counter::lease_parks);
  ++call.shard.parked_readers;
  return Parked{parked.waiter.resume_at};
}

ParkedRead unpark(const Call& call) {
  ParkedRead& parked = *call.caller.parked;
  if (parked.waiter.place && parked.behind == Behind::miss) {
    call.shard.guard.unpark(call.key, parked.waiter, call.lease_context());
  } else if (parked.waiter.place) {
    call.shard.leases.unpark(call.key, parked.waiter, call.lease_context());
  }
  --call.shard.parked_readers;
  return *std::exchange(call.caller.parked, std::nullopt);
}

// The reader was chosen to fill, but will not: the next one may, at once.
void give_back(const Call& call, const lease::Waiter& waiter) {
  if (waiter.grant) {
    std::ignore = call.shard.leases.redeem(call.key, waiter.grant->token, std::nullopt, call.now());
    call.shard.leases.serve_next(call.key, call.lease_context());
  }
  const SpentMiss closed{call, waiter.miss};
}

}  // namespace

std::optional<Parked> park_behind_lease(const Call& call, Duration longest,
                                        const lease::Terms& terms) {
  return park(call, Behind::lease, longest, terms);
}

std::optional<Parked> park_behind_miss(const Call& call, Duration longest) {
  return park(call, Behind::miss, longest, {});
}

[[gnu::noinline]] std::optional<Parked> keep_waiting(const Call& call, bool may_park) {
  lease::Waiter& waiter = call.caller.parked->waiter;
  if (waiter.place && call.caller.parked->behind == Behind::lease) {
    if (call.now() >= waiter.resume_at) waiter.resume_at = waiter.deadline;
    call.shard.leases.serve_next(call.key, call.lease_context());
  }
  if (waiter.place && may_park && call.now() < waiter.deadline) return Parked{waiter.resume_at};
  return std::nullopt;
}

[[gnu::noinline]] WaitOutcome end_wait(const Call& call) {
  ParkedRead parked = unpark(call);
  call.shard.statistics.note_wait(call.now() - parked.waiter.parked_at);
  const Found found = call.find();
  if (found.current() || parked.waiter.delivery) {
    call.count(parked.behind == Behind::miss ? Counter::guard_parks_served
                                             : Counter::lease_parks_served);
    ++call.group().queries_spared;
    give_back(call, parked.waiter);
  }
  return {found, std::move(parked.waiter)};
}

void abandon_wait(const Call& call) { give_back(call, unpark(call).waiter); }

}  // namespace leasehold::cache
