// Invalidations of one key.

#include <algorithm>
#include <tuple>

#include "cache/guarding.h"
#include "cache/operations.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

// Keeps the item for readers of provisional ones, under a new CAS value. `keep` stores the
// attributes, and says whether there was memory.
template <class Keep>
void mark(const Call& call, const Found& found, store::Attributes attributes, Keep keep) {
  attributes.stale_since =
      found.current() ? call.now() : std::min(call.now(), found.attributes.stale_since);
  if (found.current()) call.shard.note_lost_value(call.key, call.policy());
  if (!keep(attributes)) return invalidate(call);
  announce_invalidation(call);
  if (attributes.chosen_cas) {
    call.shard.leases.publish(call.key, *attributes.chosen_cas, call.lease_context());
  }
}

void leave(const Call& call, const Found& found, const Remove::Gone& /*gone*/) {
  call.shard.retire(call.key, found, call.now());
  announce_invalidation(call);
}

void leave(const Call& call, const Found& found, const Remove::Marked& marked) {
  store::Attributes attributes = found.attributes;
  if (!found.is(store::State::placeholder)) attributes.state = store::State::marked;
  attributes.expires_at = marked.new_expiry.value_or(attributes.expires_at);
  attributes.chosen_cas = marked.chosen_cas;
  mark(call, found, attributes, [&](store::Attributes kept) {
    kept.sequence = call.shard.sequence.next();
    return call.store().update(call.key, found.item, kept, call.now());
  });
}

void leave(const Call& call, const Found& /*found*/, const Remove::Emptied& emptied) {
  std::ignore = write(call, {}, attributes_of(emptied.metadata), Author::writer, Intent::overwrite);
  announce_invalidation(call);
}

void leave(const Call& call, const Found& found, const Remove::MarkedAndEmptied& emptied) {
  store::Attributes attributes = attributes_of(emptied.metadata);
  attributes.state = store::State::placeholder;
  mark(call, found, attributes, [&](const store::Attributes& kept) {
    return put_item(call, {}, kept, Author::writer).has_value();
  });
}

}  // namespace

Remove::Answer run(Call& call, const Remove& request) {
  const SpentMiss spent{call};
  const Found found = call.find();
  const bool present = is_visible(found, request.visibility);
  call.count(present ? Counter::delete_hits : Counter::delete_misses);
  if (present && request.expected_cas &&
      *request.expected_cas != call.shard.cas_of(found.attributes)) {
    return Conflict{};
  }
  // Before anything wakes a parked reader, whose lease must carry it.
  if (request.limits.any()) call.shard.raise_fence(call.key, request.limits);
  if (!present) {
    leave(call, found, Remove::Gone{});
    return NotFound{};
  }
  std::visit([&](const auto& what) { leave(call, found, what); }, request.leaves);
  return Done{};
}

}  // namespace leasehold::cache
