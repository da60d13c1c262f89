// Reads that take a lease with a token of their own. docs/leases.md has the rules.

#include <utility>

#include "base/overloaded.h"
#include "cache/operations.h"
#include "cache/parking.h"
#include "cache/reading.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

lease::Terms terms_of(const Call& call, const LeaseGet& request) {
  const Policy& policy = call.policy();
  return {request.lifetime.value_or(policy.lease_lifetime), policy.lease_pace,
          policy.lease_min_interval};
}

std::optional<Lease> ask_for_lease(const Call& call, const LeaseGet& request) {
  return call.shard.leases.ask(call.key, terms_of(call, request), call.lease_context());
}

bool accepts_as_stale(const Call& call, const Found& found, const LeaseGet& request) {
  if (!found.is(store::State::stale) && !found.is(store::State::marked)) return false;
  if (found.attributes.stale_since == kLongAgo) return false;
  const Duration age = call.now() - found.attributes.stale_since;
  return std::visit(
      Overloaded{[&](Duration oldest) { return oldest > Duration::zero() && age <= oldest; },
                 [&](LeaseGet::AsPolicyAllows) { return age < call.policy().stale_for; }},
      request.oldest_stale);
}

LeaseGet::Answer answer_hit(const Call& call, const Found& found, const LeaseGet& request) {
  Entry entry = use_entry(call, found, request.options);
  count_hit(call, request.options);
  call.count(Counter::lease_hits);
  std::optional<Lease> lease;
  if (entry.expires_at <= request.refresh_by) lease = ask_for_lease(call, request);
  if (lease) call.caller.leases.add(call.key.hash, lease->token);
  if (!apply_new_expiry(call, found, request.options, entry)) return NoMemory{};
  if (lease) return Refresh{std::move(entry), *lease};
  return Hit{std::move(entry)};
}

LeaseGet::Answer answer_miss(const Call& call, const Found& found, const LeaseGet& request,
                             const std::optional<Lease>& lease) {
  count_miss(call, request.options);
  if (lease) call.caller.leases.add(call.key.hash, lease->token);
  if (accepts_as_stale(call, found, request)) {
    call.count(Counter::lease_stale);
    if (!lease) ++call.group().queries_spared;
    Entry entry = read_entry(call, found, request.options);
    entry.cas = 0;
    entry.expires_at = entry.earlier_expiry = call.now();
    return Stale{std::move(entry), lease};
  }
  if (lease) return Granted{*lease};
  call.count(Counter::lease_waits);
  return Wait{};
}

[[gnu::noinline]] LeaseGet::Answer resume(const Call& call, const LeaseGet& request) {
  if (const auto parked = keep_waiting(call, request.options.may_park)) return *parked;
  const auto [found, waiter] = end_wait(call);
  if (found.current()) return answer_hit(call, found, request);
  if (!waiter.delivery) return answer_miss(call, found, request, waiter.grant);
  count_hit(call, request.options);
  call.count(Counter::lease_hits);
  return Hit{read_delivery(call, *waiter.delivery)};
}

}  // namespace

LeaseGet::Answer run(Call& call, const LeaseGet& request) {
  if (call.caller.parked) return resume(call, request);
  const Found found = call.find();
  const bool has_value = found.current() || accepts_as_stale(call, found, request);
  if (has_value) {
    if (const auto deferred = borrow_value(call, found, request.options)) return *deferred;
  }
  const SpentMiss spent{call};
  if (found.current()) return answer_hit(call, found, request);

  note_absence(call);
  const bool invalidates = sets_past_expiry(call, request.options);
  if (invalidates) announce_invalidation(call);
  const std::optional<Lease> lease = ask_for_lease(call, request);
  if (!lease) call.shard.statistics.note_collisions(call.key.text);
  if (!lease && !has_value && !invalidates && request.options.may_park) {
    const auto parked = park_behind_lease(call, request.longest_wait, terms_of(call, request));
    if (parked) return *parked;
  }
  return answer_miss(call, found, request, lease);
}

}  // namespace leasehold::cache
