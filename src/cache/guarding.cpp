#include "cache/guarding.h"

#include <algorithm>
#include <string>

namespace leasehold::cache {
namespace {

void remember(const Call& call, const lease::OpenMiss& miss) {
  if (const auto displaced = call.caller.misses.add(miss, call.shard.older_misses)) {
    call.caller.displaced_misses.push_back(*displaced);
  }
}

void count_guarded_miss(const Call& call, const PrefixPolicy& rule) {
  call.count(Counter::guard_misses);
  ++call.shard.statistics.group(call.key.text, rule).misses;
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
  const PrefixPolicy& rule = call.rule();
  if (rule.policy.guard == GuardMode::off) return;
  count_guarded_miss(call, rule);
  remember(call, call.shard.guard.open(call.key, kind, rule, call.lease_context()));
}

void adopt_miss(const Call& call, const lease::OpenMiss& miss) {
  count_guarded_miss(call, call.rule());
  remember(call, miss);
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

bool guard_stops(const Call& call, const SpentMiss& spent) {
  if (spent && spent.outcome().known) {
    if (!spent.outcome().overtaken) return false;
    const GuardMode mode = call.policy().guard;
    const bool stops = mode == GuardMode::exclusive;
    if (stops || mode == GuardMode::observe) report_stale_set(call, spent, stops);
    return stops;
  }
  const lease::Guard& guard = call.shard.guard;
  const bool presumed = guard.may_be_overtaken(call.key, call.now()) &&
                        (spent || guard.may_have_missed(call.key, call.lease_context())) &&
                        call.policy().guard == GuardMode::exclusive;
  if (presumed) call.count(Counter::guard_presumed_stale_sets);
  return presumed;
}

void apply_guard_ttl(const Call& call, store::Attributes& attributes) {
  const Policy& policy = call.policy();
  if (policy.guard == GuardMode::pooled && call.shard.guard.is_suspect(call.key, call.now())) {
    attributes.expiry_limit = std::min(attributes.expiry_limit, call.now() + policy.guard_ttl);
  }
  if (attributes.expiry_limit < attributes.expires_at) {
    attributes.expires_at = attributes.expiry_limit;
    call.count(Counter::guard_short_lived);
  }
}

}  // namespace leasehold::cache
