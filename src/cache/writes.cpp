// Writes of a whole value that carry no lease.

#include <optional>

#include "cache/guarding.h"
#include "cache/operations.h"
#include "cache/reading.h"
#include "cache/tracing.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

using store::Origin;

Intent intent_of(const Put& request) {
  if (request.condition == Put::Condition::always) return Intent::overwrite;
  return request.condition == Put::Condition::if_present ? Intent::change : Intent::conditional;
}

Author author_of(Verdict verdict) {
  if (verdict == Verdict::no_miss) return Author::unknown;
  return verdict == Verdict::unproven ? Author::unproven_filler : Author::filler;
}

// Only the connection's own recent miss counts: any other may have been a look at the lock.
Origin origin_of_add(const Call& call, const SpentMiss& spent) {
  const bool missed = spent && spent.miss().kind == lease::OpenMiss::Kind::loading &&
                      call.now() < spent.miss().at + call.policy().lease_lifetime;
  return missed ? Origin::plain : Origin::claim;
}

template <class Request>
typename Request::Answer put(const Call& call, const Request& request, Author author, Origin origin,
                             Intent intent) {
  return stored_or_no_memory<typename Request::Answer>(
      write(call, request.value, attributes_of(request.metadata, origin), author, intent));
}

Stored as_if_put(const Call& call, const Put& request) {
  return as_if_stored(call, request.value, attributes_of(request.metadata));
}

// The writer is told that it succeeded, as if the value had been evicted at once. The current
// value goes too: this may have been a writer's newer one.
Stored drop_stale_set(const Call& call, const Put& request) {
  const Stored stored = as_if_put(call, request);
  call.shard.retire(call.key, call.find(), call.now());
  call.shard.leases.overtake(call.key, lease::Cause::invalidation, call.lease_context());
  return stored;
}

// The loser of a race to start a counter, as if it had come first.
Put::Answer set_before_counter(const Call& call, const Put& request, const Found& counter) {
  if (!enforces(call.policy().guard)) {  // The next loser must be no stale set either.
    return put(call, request, Author::filler, Origin::counter, Intent::overwrite);
  }
  call.count(Counter::guard_counters_kept);
  const bool lends_ttl =
      counter.attributes.expires_at == kNever && request.metadata.expires_at != kNever;
  const bool has_ttl = !lends_ttl || change_expiry(call, counter, request.metadata.expires_at);
  end_peers_miss(call, true);
  if (!has_ttl) return NoMemory{};
  return as_if_put(call, request);
}

Put::Answer set(const Call& call, const Put& request, const SpentMiss& spent) {
  const bool invalidates = request.metadata.expires_at <= call.now();
  const Verdict verdict = invalidates ? Verdict::no_miss : judge_write(call, spent);
  if (verdict >= Verdict::unproven) {
    const Found found = call.find();
    if (found.current() && found.attributes.origin == Origin::counter) {
      if (verdict != Verdict::unproven) return set_before_counter(call, request, found);
      call.shard.guard.suspect(call.key, call.now());  // The arithmetic did not make it so.
    }
  }
  const WriteVerb verb = request.is_checked_add ? WriteVerb::add : WriteVerb::set;
  const bool doubtful = !invalidates && trace_write(call, spent, verdict, verb);
  note_write(call, spent, verdict);
  if (guard_stops(call, verdict)) return drop_stale_set(call, request);
  const Put::Answer answer =
      put(call, request, author_of(verdict),
          request.is_checked_add ? origin_of_add(call, spent) : Origin::plain, Intent::overwrite);
  if (doubtful) note_doubtful_value(call);
  return answer;
}

// Nothing if the add is refused, and then all that follows from that has been done.
std::optional<Verdict> admit_add(const Call& call, const SpentMiss& spent, Visibility visibility) {
  if (is_visible(call.find(), visibility)) {
    trace_write(call, spent, Verdict::no_miss, WriteVerb::refused_add);
    end_peers_miss(call, false);
  } else {
    const Verdict verdict = judge_write(call, spent);
    if (!guard_stops(call, verdict)) return verdict;
    trace_write(call, spent, verdict, WriteVerb::refused_add);
    note_write(call, spent, verdict);
  }
  note_refused_add(call);
  return std::nullopt;
}

Put::Answer add(const Call& call, const Put& request, const SpentMiss& spent) {
  const std::optional<Verdict> verdict = admit_add(call, spent, request.visibility);
  if (!verdict) return NotStored{};
  const bool doubtful = trace_write(call, spent, *verdict, WriteVerb::add);
  note_write(call, spent, *verdict);
  const Put::Answer answer =
      put(call, request, author_of(*verdict), origin_of_add(call, spent), Intent::conditional);
  if (doubtful) note_doubtful_value(call);
  return answer;
}

Put::Answer replace(const Call& call, const Put& request) {
  const Found found = call.find();
  if (is_visible(found, request.visibility)) {
    trace_update(call);
    return put(call, request, Author::writer, origin_of_replacement(found), Intent::change);
  }
  leave_unwritten(call, Intent::change);
  return NotStored{};
}

}  // namespace

Put::Answer run(Call& call, const Put& request) {
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  if (request.condition == Put::Condition::always) return set(call, request, spent);
  if (request.condition == Put::Condition::if_absent) return add(call, request, spent);
  return replace(call, request);
}

ForcedPut::Answer run(Call& call, const ForcedPut& request) {
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  trace_write(call, spent, Verdict::no_miss,
              request.is_checked_add ? WriteVerb::add : WriteVerb::set);
  return put(call, request, Author::writer,
             request.is_checked_add ? origin_of_add(call, spent) : Origin::plain,
             Intent::overwrite);
}

CheckAdd::Answer run(Call& call, const CheckAdd& /*request*/) {
  const SpentMiss spent{call};
  const std::optional<Verdict> verdict = admit_add(call, spent, Visibility::current);
  if (!verdict) return NotStored{};
  if (*verdict == Verdict::overtaken) note_write(call, spent, *verdict);  // The Put cannot tell.
  if (spent.was_miss()) reopen_miss(call, spent);
  return Done{};
}

CompareAndSet::Answer run(Call& call, const CompareAndSet& request) {
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  const Found found = call.find();
  if (!found.current()) {
    call.count(Counter::cas_misses);
    return NotFound{};
  }
  if (call.shard.cas_of(found.attributes) != request.expected_cas) {
    call.count(Counter::cas_badval);
    return Conflict{};
  }
  call.count(Counter::cas_hits);
  trace_update(call);
  return put(call, request, Author::writer, origin_of_replacement(found), Intent::conditional);
}

FailedWrite::Answer run(Call& call, const FailedWrite& request) {
  const SpentMiss spent{call};
  if (request.cause == FailedWrite::Cause::too_large) call.count(Counter::store_too_large);
  if (request.cause == FailedWrite::Cause::no_memory) call.count(Counter::store_no_memory);
  const bool released = request.token && holds<Done>(run(call, Release{*request.token}));
  if (!released) leave_unwritten(call, request.intent);
  return Done{};
}

FailedWrite without_memory(const Put& request) {
  return {FailedWrite::Cause::no_memory, intent_of(request)};
}

FailedWrite without_memory(const ForcedPut& /*request*/) {
  return {FailedWrite::Cause::no_memory, Intent::overwrite};
}

FailedWrite without_memory(const CompareAndSet& /*request*/) {
  return {FailedWrite::Cause::no_memory, Intent::conditional};
}

}  // namespace leasehold::cache
