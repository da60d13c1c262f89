// A read that waits on the server, from parking to its answer.

#include <algorithm>

#include "cache/operation.h"

namespace leasehold::cache {

bool Operation::park(bool guarded, Duration longest) {
  if (longest <= Duration::zero()) return false;
  const Instant deadline = now() + std::min(longest, lease::kLongestPark);
  Caller::ParkedRead& parked = caller_.parked_.emplace(Caller::ParkedRead{
      .guarded = guarded,
      .waiter = {
          .caller = caller_.id_, .parked_at = now(), .deadline = deadline, .resume_at = deadline}});
  lease::Waiter& waiter = parked.waiter;
  if (!guarded) waiter.terms = terms();
  if (!(guarded ? shard_.guard.park(key_, waiter) : shard_.leases.park(key_, waiter, turn()))) {
    if (!guarded) count(Counter::lease_parks_refused);
    caller_.parked_.reset();
    return false;
  }
  parked.key = key_.text;
  count(guarded ? Counter::guard_parks : Counter::lease_parks);
  ++shard_.parked_readers;
  result_.status = Status::parked;
  result_.resume_at = waiter.resume_at;
  return true;
}

void Operation::resume(bool may_park) {
  Caller::ParkedRead& parked = *caller_.parked_;
  lease::Waiter& waiter = parked.waiter;
  if (waiter.place && !parked.guarded) {
    if (now() >= waiter.resume_at) waiter.resume_at = waiter.deadline;
    shard_.leases.settle(key_, turn());
  }
  if (waiter.place) {
    if (may_park && now() < waiter.deadline) {
      result_.status = Status::parked;
      result_.resume_at = waiter.resume_at;
      return;
    }
    leave_queue(parked);
  }
  shard_.ledger.note_wait(now() - waiter.parked_at);
  answer_parked(parked);
  --shard_.parked_readers;
  caller_.parked_.reset();
}

void Operation::abandon_parked_read() {
  Caller::ParkedRead& parked = *caller_.parked_;
  if (parked.waiter.place) leave_queue(parked);
  give_back(parked.waiter);
  --shard_.parked_readers;
}

void Operation::leave_queue(Caller::ParkedRead& parked) {
  if (parked.guarded) {
    shard_.guard.unpark(key_, parked.waiter, turn());
  } else {
    shard_.leases.unpark(key_, parked.waiter, turn());
  }
}

// The reader was chosen to fill, but will never be told: let the next one have its turn at once.
void Operation::give_back(const lease::Waiter& waiter) {
  if (waiter.grant) {
    std::ignore = shard_.leases.redeem(key_, waiter.grant->token, std::nullopt, now());
    shard_.leases.settle(key_, turn());
  }
  if (waiter.miss) settle(close(*waiter.miss));
}

void Operation::answer_parked(const Caller::ParkedRead& parked) {
  const lease::Waiter& waiter = parked.waiter;
  const Found found = shard_.find(key_);
  if (found.current() || waiter.delivery) {
    count(parked.guarded ? Counter::guard_parks_served : Counter::lease_parks_served);
    count_spared_query();
    give_back(waiter);
    if (found.current()) {
      answer_hit(found);
    } else {
      answer_delivery(*waiter.delivery);
    }
  } else if (!parked.guarded) {
    answer_without_value(found, waiter.grant);
  } else if (waiter.miss) {
    count_read(false);
    count(Counter::guard_misses);
    ++group().misses;
    remember_miss(*waiter.miss);
  } else {
    answer_plain_miss(found, std::nullopt, false);
  }
}

// The value is fresh enough for this reader, but is not in the cache, so it has no CAS.
void Operation::answer_delivery(const lease::Delivery& delivery) {
  count_read(true);
  if (asks_for_lease()) count(Counter::lease_hits);
  delivery.tail.copy(context_.scratch.data(), delivery.tail.size());
  result_.status = Status::ok;
  result_.value = {delivery.shared, {context_.scratch.data(), delivery.tail.size()}};
  result_.flags = delivery.flags;
  result_.ttl_s = ttl_s(delivery.expires_at);
}

}  // namespace leasehold::cache
