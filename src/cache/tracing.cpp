#include "cache/tracing.h"

#include <algorithm>

#include "cache/cache.h"
#include "model/key_kind.h"

namespace leasehold::cache {
namespace {

using TrafficEvent = lease::TrafficTable::Event;

[[gnu::noinline]] lease::TrafficTable::Row& traffic_row(
    const Call& call, TrafficEvent event = TrafficEvent::telling) {
  auto& row = call.shard.watch.table.row({call.key.text, call.rule()}, event, call.now());
  row.traffic.key_bits |= std::uint64_t{1} << call.key.hash % 64;
  return row;
}

void trace_blind_write(const Call& call, WriteVerb verb) {
  if (verb != WriteVerb::set) {
    ++traffic_row(call).traffic.claims;
  } else if (const auto weight = call.shard.watch.blind_writes.weigh(call.now())) {
    if (call.find().current()) {
      traffic_row(call).traffic.overwrites += weight;
    } else {
      traffic_row(call, TrafficEvent::ordinary).traffic.creations += weight;
    }
  }
}

void count_fill(Traffic& traffic, const lease::WriteTrace& trace) {
  const auto count = [](std::uint64_t& total, bool happened) { total += happened ? 1 : 0; };
  ++traffic.fills;
  count(traffic.reloads, trace.reload);
  count(traffic.untraced, trace.untraced);
  count(traffic.foreign, trace.foreign);
  count(traffic.mistaken, trace.shows_mistake);
  count(traffic.raced, trace.raced);
  count(traffic.raced_untraced, trace.raced && trace.untraced);
  count(traffic.raced_in_hold, trace.in_hold);
  count(traffic.suspect, trace.suspect);
  traffic.filled_misses += trace.filled_misses;
  traffic.herd_queries += trace.herd_queries;
  if (trace.load) traffic.loads.add(*trace.load);
}

// Most fills of a cache that misses often are like this. They tell little, so they are sampled.
bool is_first_and_alone(const lease::WriteTrace& trace) {
  return trace.load && trace.filled_misses == 1 && !trace.reload && !trace.untraced &&
         !trace.raced && !trace.suspect;
}

void sample_first_fill(const Call& call, Duration load) {
  const std::uint32_t weight = call.shard.watch.first_fills.weigh(call.now());
  if (weight == 0) return;
  Traffic& traffic = traffic_row(call, TrafficEvent::ordinary).traffic;
  traffic.fills += weight;
  traffic.filled_misses += weight;
  traffic.loads.add(load, weight);
}

// Of a fill that is stored, and that the guard does not know to be overtaken.
bool may_be_stale(GuardMode mode, const lease::WriteTrace& trace, Verdict verdict) {
  if (mode == GuardMode::off) return false;
  if (mode == GuardMode::pooled_strict) return verdict == Verdict::unproven;
  return trace.raced && (trace.untraced || mode == GuardMode::pooled);
}

[[gnu::noinline]] bool trace_possible_fill(const Call& call, const SpentMiss& spent,
                                           Verdict verdict, WriteVerb verb) {
  const Policy& policy = call.policy();
  const bool stored = verb != WriteVerb::refused_add && !guard_stops(call, verdict);
  lease::MissTracer::Write write{{call.caller.id, call.caller.peer}, stored};
  if (spent.was_miss()) write.own_miss = spent.miss().at;
  lease::WriteTrace trace = call.shard.watch.tracer.trace(call.key.hash, write, policy, call.now());
  if (!trace.fill) {
    if (trace.follows_fill && verb == WriteVerb::set) {
      traffic_row(call).note(Trouble::untraced, 1, policy, call.now());
    }
    trace_blind_write(call, verb);
    return false;
  }
  trace.reload |= verdict == Verdict::overtaken;
  if (stored && verb == WriteVerb::set && is_first_and_alone(trace) &&
      !may_be_stale(policy.guard, trace, verdict)) {
    sample_first_fill(call, *trace.load);
    return false;
  }
  const bool stale = stored && verdict == Verdict::overtaken;
  const bool doubtful = stored && !stale && may_be_stale(policy.guard, trace, verdict);
  const bool telling = stale || doubtful || trace.herd_queries > 0;
  auto& row = traffic_row(call, telling ? TrafficEvent::telling : TrafficEvent::ordinary);
  count_fill(row.traffic, trace);
  if (verb != WriteVerb::set) ++row.traffic.adds;
  if (verb == WriteVerb::add) ++row.traffic.adds_stored;
  if (verdict == Verdict::overtaken) ++row.traffic.overtaken;
  if (doubtful) call.count(Counter::guard_possible_stale_sets);

  const auto note = [&](Trouble trouble, std::uint64_t count = 1) {
    row.note(trouble, count, policy, call.now());
  };
  if (stale) note(Trouble::stale_set);
  if (doubtful || (stale && trace.raced)) note(Trouble::race);
  if (trace.herd_queries > 0) note(Trouble::herd, trace.herd_queries);
  if (trace.untraced) note(Trouble::untraced);
  if (policy.guard == GuardMode::pooled_strict && guard_stops(call, verdict)) {
    row.note_refusal(policy, call.now());
  }
  return (stale || doubtful) && !is_pooled(policy.guard);
}

bool is_still_served(Shard& shard, const TrafficWatch::DoubtfulValue& value) {
  const Key key{
      .text = value.leftover.key, .hash = value.hash, .database = value.leftover.database};
  const Found found = shard.items.look(key);
  return found.current() && found.attributes.sequence == value.sequence &&
         !shard.items.store().is_flushed(found.item) &&
         shard.now.at < shard.items.end_of(key, found.attributes);
}

}  // namespace

bool trace_write(const Call& call, const SpentMiss& spent, Verdict verdict, WriteVerb verb) {
  if (spent.was_miss() || call.shard.watch.tracer.knows(call.key.hash)) {
    return trace_possible_fill(call, spent, verdict, verb);
  }
  trace_blind_write(call, verb);
  return false;
}

[[gnu::noinline]] void note_doubtful_value(const Call& call) {
  const Found found = call.find();
  if (!found.current()) return;
  auto& values = call.shard.watch.doubtful_values;
  std::erase_if(values, [&](const auto& value) { return value.hash == call.key.hash; });
  if (values.size() == TrafficWatch::kMostLeftovers) values.pop_front();
  const KeyKind kind{call.key.text, call.rule()};
  values.push_back({{{std::string{kind.stem()}, std::string{kind.ending()}},
                     std::string{call.key.text},
                     call.key.database},
                    call.key.hash,
                    found.attributes.sequence});
}

void trace_miss(const Call& call) {
  call.shard.watch.tracer.note_miss(call.key.hash, {call.caller.id, call.caller.peer}, call.now());
}

void trace_delete(const Call& call) {
  lease::MissTracer& tracer = call.shard.watch.tracer;
  if (tracer.knows(call.key.hash) &&
      tracer.note_delete(call.key.hash, call.caller.id, call.policy(), call.now())) {
    ++traffic_row(call).traffic.releases;
  }
}

void trace_update(const Call& call) { trace_blind_write(call, WriteVerb::set); }

void trace_arithmetic(const Call& call) { ++traffic_row(call).traffic.arithmetic; }

TrafficReport Cache::traffic() const {
  TrafficReport report;
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    shard->watch.table.add_to(report, *shard->policies, shard->now.at);
    const auto overrun_at = shard->watch.tracer.overrun_at();
    report.overrun |= overrun_at && shard->now.at < *overrun_at + Episode::kOverAfter;
    auto& values = shard->watch.doubtful_values;
    std::erase_if(values, [&](const auto& value) { return !is_still_served(*shard, value); });
    for (const auto& value : values) report.leftovers.push_back(value.leftover);
  }
  return report;
}

}  // namespace leasehold::cache
