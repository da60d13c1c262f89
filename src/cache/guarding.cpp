#include "cache/guarding.h"

#include <algorithm>
#include <string>

#include "cache/tracing.h"

namespace leasehold::cache {
namespace {

void remember(const Call& call, const lease::OpenMiss& miss) {
  if (const auto displaced = call.caller.misses.add(miss, call.shard.older_misses)) {
    call.caller.displaced_misses.push_back(*displaced);
  }
}

Verdict judge_by_peer(const Call& call) {
  const bool has_value = call.find().current();
  switch (
      call.shard.guard.judge(call.key, call.caller.peer, has_value, call.policy(), call.now())) {
    case lease::Proof::no_miss:
      return Verdict::no_miss;
    case lease::Proof::proven:
      return Verdict::fill;
    case lease::Proof::unproven:
      return Verdict::unproven;
    case lease::Proof::refused:
      break;
  }
  return Verdict::presumed_overtaken;
}

void report_stale_set(const Call& call, const SpentMiss& spent, bool stopped) {
  const auto unix_time = [&](Instant at) { return call.shard.now.unix_time - (call.now() - at); };
  const lease::Address& invalidator = spent.outcome().overtaken_by;
  PrefixReport& report = call.group();
  call.count(Counter::guard_stale_sets);
  ++report.stale_sets;
  if (stopped) {
    call.count(Counter::guard_stale_sets_stopped);
    ++report.stale_sets_stopped;
  }
  call.shard.statistics.note_incident(call.context.incidents.emplace_back(
      Incident{.key = std::string{call.key.text},
               .filler = *call.caller.address,
               .invalidator = invalidator ? *invalidator : "",
               .missed_unix = unix_time(spent.miss().at),
               .invalidated_unix = unix_time(spent.outcome().overtaken_at),
               .set_unix = call.shard.now.unix_time,
               .stopped = stopped,
               .database = call.key.database}));
}

}  // namespace

void SpentMiss::close(const lease::OpenMiss& miss) {
  closed_ = {miss, call_.shard.guard.close(miss)};
}

void SpentMiss::serve_next() const {
  call_.shard.guard.serve_next(call_.key.hash, call_.lease_context());
}

void open_miss(const Call& call, lease::OpenMiss::Kind kind) {
  if (call.policy().guard == GuardMode::off) return trace_miss(call);
  adopt_miss(call, call.shard.guard.open(call.key, kind, call.rule(), call.lease_context()));
}

void adopt_miss(const Call& call, const lease::OpenMiss& miss) {
  call.count(Counter::guard_misses);
  ++call.group().misses;
  remember(call, miss);
  if (miss.kind != lease::OpenMiss::Kind::loading) return;
  trace_miss(call);
  if (const Policy& policy = call.policy(); policy.guard == GuardMode::pooled_strict) {
    call.shard.guard.count_miss(call.key, call.caller.peer, policy, call.now());
  }
}

void reopen_miss(const Call& call, const SpentMiss& spent) {
  remember(call,
           call.shard.guard.open(call.key, spent.miss().kind, call.rule(), call.lease_context()));
}

void note_refused_add(const Call& call) {
  if (call.policy().guard == GuardMode::off) return;
  remember(call,
           {.hash = call.key.hash, .at = call.now(), .kind = lease::OpenMiss::Kind::refused_add});
}

Verdict judge_write(const Call& call, const SpentMiss& spent) {
  const GuardMode mode = call.policy().guard;
  if (mode == GuardMode::pooled_strict) return judge_by_peer(call);
  const Verdict innocent = spent.was_miss() ? Verdict::fill : Verdict::no_miss;
  if (spent && spent.outcome().known) {
    const bool traced = mode == GuardMode::exclusive || mode == GuardMode::observe;
    return traced && spent.outcome().overtaken ? Verdict::overtaken : innocent;
  }
  const lease::Guard& guard = call.shard.guard;
  const bool presumed = mode == GuardMode::exclusive &&
                        guard.may_be_overtaken(call.key, call.now()) &&
                        (spent || guard.may_have_missed(call.key, call.lease_context()));
  return presumed ? Verdict::presumed_overtaken : innocent;
}

bool guard_stops(const Call& call, Verdict verdict) {
  return verdict >= Verdict::overtaken && enforces(call.policy().guard);
}

void note_write(const Call& call, const SpentMiss& spent, Verdict verdict) {
  const bool stopped = guard_stops(call, verdict);
  switch (verdict) {
    case Verdict::no_miss:
      return;
    case Verdict::fill:
      break;
    case Verdict::unproven:
      call.count(Counter::guard_unproven_fills);
      break;
    case Verdict::overtaken:
      report_stale_set(call, spent, stopped);
      break;
    case Verdict::presumed_overtaken:
      call.count(Counter::guard_presumed_stale_sets);
      ++call.group().presumed_stale_sets;
      break;
  }
  end_peers_miss(call, !stopped);
}

void end_peers_miss(const Call& call, bool stored) {
  if (call.policy().guard != GuardMode::pooled_strict) return;
  call.shard.guard.count_fill(call.key, call.caller.peer, stored, call.policy(),
                              call.lease_context());
}

void apply_guard_ttl(const Call& call, store::Attributes& attributes) {
  const Policy& policy = call.policy();
  const bool thawing = enforces(policy.guard) && call.now() < call.shard.thawing_until;
  if (thawing || (is_pooled(policy.guard) && call.shard.guard.is_suspect(call.key, call.now()))) {
    attributes.expiry_limit = std::min(attributes.expiry_limit, call.now() + policy.guard_ttl);
  }
  if (attributes.expiry_limit < attributes.expires_at) {
    attributes.expires_at = attributes.expiry_limit;
    call.count(Counter::guard_short_lived);
  }
}

}  // namespace leasehold::cache
