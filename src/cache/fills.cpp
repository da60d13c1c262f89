// The ends of a lease: a fill, stored or refused, and a release.

#include <tuple>

#include "cache/guarding.h"
#include "cache/operations.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

using lease::Redemption;
using lease::TokenScope;

bool is_present(const Found& found, const Fill& request) {
  return found.current() || (request.token_may_be_cas && found.provisional());
}

// Answers the readers who parked before the tick. False if there were none.
bool hand_off(const Call& call, const Fill& request, std::uint64_t before) {
  lease::Leases& leases = call.shard.leases;
  return call.shard.parked_readers > 0 && leases.has_waiters(call.key) &&
         leases.deliver(call.key, delivery_of(call, request.value, attributes_of(request.metadata)),
                        before, call.lease_context());
}

Fill::Answer store_value(const Call& call, const Fill& request, Author author,
                         store::Origin origin = store::Origin::plain) {
  call.count(Counter::cas_hits);
  return stored_or_no_memory<Fill::Answer>(write(
      call, request.value, attributes_of(request.metadata, origin), author, Intent::conditional));
}

// It must be older than the item, and from after the last flush, and pass the key's floor.
bool may_keep_as_marked(const Call& call, const Fill& request, const Found& found) {
  const Shard& shard = call.shard;
  const bool flushed =
      request.token > shard.sequence.number(0) &&
      request.token < shard.sequence.number(shard.bulk.flush_tick(call.key.database));
  return request.token < shard.cas_of(found.attributes) && !flushed &&
         request.version >= shard.fences.around(call.key, call.now()).floor_at(call.now());
}

Fill::Answer keep_as_marked(const Call& call, const Fill& request, const Found& found,
                            Instant outdated_at) {
  store::Attributes attributes = attributes_of(request.metadata);
  attributes.state = store::State::marked;
  attributes.expires_at = found.attributes.expires_at;
  attributes.stale_since = outdated_at;
  const std::optional<Stored> stored = put_item(call, request.value, attributes, Author::filler);
  if (stored) call.shard.leases.publish(call.key, stored->cas, call.lease_context());
  return stored_or_no_memory<Fill::Answer>(stored);
}

void keep_as_stale_copy(const Call& call, const Fill& request, const Found& found, Instant since) {
  if (found.current() || found.is(store::State::placeholder)) return;
  store::Attributes attributes{.state = store::State::stale};
  if (found.is(store::State::marked)) {
    attributes = found.attributes;
  } else if (call.now() - since >= call.policy().stale_for) {
    return;
  }
  attributes.flags = request.metadata.flags;
  attributes.stale_since = since;
  std::ignore = call.store().put(call.key, found.item, attributes, request.value, call.now(),
                                 store::WriteCause::miss);
}

Fill::Answer refuse(const Call& call, const Fill& request, const Found& found,
                    const Redemption& redemption) {
  const bool known = redemption.kind != Redemption::Kind::unknown;
  const bool own_token = known && redemption.scope == TokenScope::holder;
  const bool present = is_present(found, request);
  const Fill::Answer refusal = present || own_token ? Fill::Answer{Conflict{}} : NotFound{};
  call.count(present ? Counter::cas_badval : Counter::cas_misses);
  // An unknown number sent to a current value is most likely an update that lost its race.
  if (known || !request.token_may_be_cas || !found.current()) {
    call.count(Counter::fills_refused);
    ++call.group().fills_refused;
  }
  if (redemption.kind == Redemption::Kind::fenced) return refusal;

  const bool overtaken = redemption.kind == Redemption::Kind::overtaken;
  const bool is_fill = known && redemption.scope != TokenScope::everyone;
  if (is_fill &&
      hand_off(call, request, overtaken ? redemption.overtaken_tick : lease::kEveryone)) {
    call.count(Counter::fills_handed_off);
  }
  if (request.keep_if_late && found.provisional()) {
    if (!may_keep_as_marked(call, request, found)) return refusal;
    return keep_as_marked(call, request, found, overtaken ? redemption.overtaken_at : kLongAgo);
  }
  if (is_fill && redemption.newest_copy && (own_token || !found.provisional())) {
    keep_as_stale_copy(call, request, found, redemption.overtaken_at);
  }
  return refusal;
}

Fill::Answer store_or_refuse(const Call& call, const Fill& request, const Found& found,
                             const Redemption& redemption) {
  const bool cas_matches =
      is_present(found, request) && call.shard.cas_of(found.attributes) == request.token;
  if (redemption.kind == Redemption::Kind::valid &&
      (redemption.scope == TokenScope::holder || cas_matches)) {
    call.count(Counter::fills_stored);
    // First, so that parked readers are answered even if the value finds no room or has expired.
    hand_off(call, request, lease::kEveryone);
    return store_value(call, request, Author::filler);
  }
  if (redemption.kind == Redemption::Kind::unknown && request.token_may_be_cas && cas_matches &&
      found.current()) {
    return store_value(call, request, Author::writer, origin_of_replacement(found));
  }
  return refuse(call, request, found, redemption);
}

}  // namespace

Fill::Answer run(Call& call, const Fill& request) {
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  const Found found = call.find();
  const Redemption redemption =
      call.shard.leases.redeem(call.key, request.token, request.version, call.now());
  const Fill::Answer answer = store_or_refuse(call, request, found, redemption);
  if (redemption.kind != Redemption::Kind::unknown) {
    call.caller.leases.remove(request.token);
    call.shard.leases.serve_next(call.key, call.lease_context());
  }
  return answer;
}

Release::Answer run(Call& call, const Release& request) {
  call.caller.leases.remove(request.token);
  const auto next = request.paced ? lease::NextGrant::paced : lease::NextGrant::at_once;
  if (call.shard.leases.release(call.key, request.token, next, call.lease_context())) return Done{};
  return NotFound{};
}

FailedWrite without_memory(const Fill& request) {
  return {FailedWrite::Cause::no_memory, Intent::conditional, request.token};
}

}  // namespace leasehold::cache
