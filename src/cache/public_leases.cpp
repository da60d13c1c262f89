// Reads whose lease is an item's CAS value: one reader claims it, and the others are told that it
// is taken. docs/leases.md has the rules.

#include <algorithm>
#include <utility>

#include "cache/operations.h"
#include "cache/parking.h"
#include "cache/reading.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

Lease claim(const Call& call, const Found& found, const PublicLeaseGet& request,
            lease::TokenScope scope) {
  const Policy& policy = call.policy();
  const lease::Terms terms{std::min(request.longest_lifetime, policy.lease_lifetime),
                           policy.lease_pace, policy.lease_min_interval};
  const Lease lease = call.shard.leases.claim(call.key, call.shard.cas_of(found.attributes), scope,
                                              terms, call.lease_context());
  call.caller.leases.add(call.key.hash, lease.token);
  return lease;
}

PublicLeaseGet::Answer answer_hit(const Call& call, const Found& found,
                                  const PublicLeaseGet& request) {
  Entry entry = use_entry(call, found, request.options);
  count_hit(call, request.options);
  if (request.placeholder) call.count(Counter::lease_hits);
  // Were this lease forgotten, its token would still work as a plain CAS, past any floor.
  const bool may_claim = entry.expires_at <= request.refresh_by &&
                         !call.shard.fences.around(call.key, call.now()).stands(call.now());
  const bool taken = call.shard.leases.is_held(call.key, call.now());
  std::optional<Lease> lease;
  if (may_claim && !taken) lease = claim(call, found, request, lease::TokenScope::everyone);
  if (!apply_new_expiry(call, found, request.options, entry)) return NoMemory{};
  if (lease) return Refresh{std::move(entry), *lease};
  if (taken) return Refreshing{std::move(entry)};
  return Hit{std::move(entry)};
}

bool create_placeholder(const Call& call, const Metadata& metadata) {
  store::Attributes attributes = attributes_of(metadata);
  attributes.state = store::State::placeholder;
  attributes.stale_since = kNever;
  return put_item(call, {}, attributes, Author::filler).has_value();
}

// Gives the item a new CAS value if its lease was overtaken, so that nobody fills with the old one.
// Without memory for that, the item goes.
bool renew_token(const Call& call, Found found) {
  if (call.shard.leases.is_valid(call.key, call.shard.cas_of(found.attributes), call.now())) {
    return true;
  }
  found.attributes.sequence = call.shard.sequence.next();
  found.attributes.chosen_cas.reset();
  if (call.store().update(call.key, found.item, found.attributes, call.now())) return true;
  call.shard.retire(call.key, call.shard.items.look(call.key), call.now());
  return false;
}

PublicLeaseGet::Answer answer_provisional(const Call& call, const PublicLeaseGet& request,
                                          bool created) {
  const Found found = call.shard.items.look(call.key);
  const ReadOptions& options = request.options;
  Entry entry = use_entry(call, found, options);
  const bool stale = found.attributes.stale_since != kNever;
  std::optional<Lease> lease;
  if (!call.shard.leases.is_held(call.key, call.now()) && (stale || request.placeholder)) {
    lease = claim(call, found, request, lease::TokenScope::readers);
  } else {
    call.shard.leases.publish(call.key, entry.cas, call.lease_context());
    call.shard.statistics.note_collisions(call.key.text);
    if (stale) {
      ++call.group().queries_spared;
    } else {
      call.count(Counter::lease_waits);
    }
  }
  if (stale) call.count(Counter::lease_stale);

  const bool keeps_expiry = created && options.new_expiry > call.now();
  if (!keeps_expiry && !apply_new_expiry(call, found, options, entry)) return NoMemory{};
  if (stale) return Stale{std::move(entry), lease};
  return Placeholder{std::move(entry), lease, created};
}

[[gnu::noinline]] PublicLeaseGet::Answer answer_miss(const Call& call, const Found& found,
                                                     const PublicLeaseGet& request,
                                                     const SpentMiss& spent) {
  note_absence(call);
  if (found.provisional()) {
    count_miss(call, request.options);
    if (!renew_token(call, found)) return Miss{};
    return answer_provisional(call, request, false);
  }
  if (request.placeholder) {
    count_miss(call, request.options);
    if (!create_placeholder(call, *request.placeholder)) return NoMemory{};
    return answer_provisional(call, request, true);
  }
  if (const auto parked = miss_plainly(call, found, request.options, spent)) return *parked;
  return Miss{};
}

}  // namespace

PublicLeaseGet::Answer run(Call& call, const PublicLeaseGet& request) {
  if (call.caller.parked) return resume_behind_miss(call, request, answer_hit);
  const Found found = call.find();
  if (is_visible(found, Visibility::provisional_too)) {
    if (const auto deferred = borrow_value(call, found, request.options)) return *deferred;
  }
  const SpentMiss spent{call};
  if (found.current()) return answer_hit(call, found, request);
  return answer_miss(call, found, request, spent);
}

}  // namespace leasehold::cache
