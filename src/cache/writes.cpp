// Writes of a whole value that carry no lease.

#include "cache/guarding.h"
#include "cache/operations.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

Intent intent_of(const Put& request) {
  if (request.condition == Put::Condition::always) return Intent::overwrite;
  return request.condition == Put::Condition::if_present ? Intent::change : Intent::conditional;
}

Put::Answer put(const Call& call, const Put& request, Author author) {
  return stored_or_no_memory<Put::Answer>(
      write(call, request.value, attributes_of(request.metadata), author, intent_of(request)));
}

// The writer is told that it succeeded, as if the value had been evicted at once. The current
// value goes too: this may have been a writer's newer one.
Stored drop_stale_set(const Call& call, const Put& request) {
  const Stored stored = as_if_stored(call, request.value, attributes_of(request.metadata));
  call.shard.retire(call.key, call.find(), call.now());
  call.shard.leases.overtake(call.key, lease::Cause::invalidation, call.lease_context());
  return stored;
}

bool refuses_add(const Call& call, const SpentMiss& spent, Visibility visibility) {
  if (!is_visible(call.find(), visibility) && !guard_stops(call, spent)) return false;
  note_refused_add(call);
  return true;
}

bool is_fill(const SpentMiss& spent) { return spent && !spent.was_refused_add(); }

}  // namespace

Put::Answer run(Call& call, const Put& request) {
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  switch (request.condition) {
    case Put::Condition::always:
      if (request.metadata.expires_at > call.now() && guard_stops(call, spent)) {
        return drop_stale_set(call, request);
      }
      break;
    case Put::Condition::if_absent:
      if (refuses_add(call, spent, request.visibility)) return NotStored{};
      break;
    case Put::Condition::if_present:
      if (is_visible(call.find(), request.visibility)) return put(call, request, Author::writer);
      leave_unwritten(call, Intent::change);
      return NotStored{};
  }
  return put(call, request, is_fill(spent) ? Author::filler : Author::unknown);
}

ForcedPut::Answer run(Call& call, const ForcedPut& request) {
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  return stored_or_no_memory<ForcedPut::Answer>(write(
      call, request.value, attributes_of(request.metadata), Author::writer, Intent::overwrite));
}

CheckAdd::Answer run(Call& call, const CheckAdd& /*request*/) {
  const SpentMiss spent{call};
  if (refuses_add(call, spent, Visibility::current)) return NotStored{};
  if (is_fill(spent)) reopen_miss(call, spent);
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
  return stored_or_no_memory<CompareAndSet::Answer>(write(
      call, request.value, attributes_of(request.metadata), Author::writer, Intent::conditional));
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
