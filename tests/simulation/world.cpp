#include "world.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace leasehold::simulation {
namespace {

// The start of every cached value.
struct Stamp {
  std::uint64_t not_a_digit = '#';  // So that arithmetic never succeeds.
  std::uint64_t version = 0;
  Instant tolerated_until;
};

Policy random_policy(Dice& dice) {
  return {.lease_lifetime = dice.pick({60ms, 400ms, 2000ms}),
          .lease_pace = dice.pick({0ms, 10ms, 100ms}),
          .lease_min_interval = dice.pick({0ms, 0ms, 30ms}),
          .stale_for = dice.pick({0ms, 300ms, 10'000ms}),
          .floor_for = kWorstLag + dice.pick({1ms, 1000ms}),
          .guard_wait = dice.pick({0ms, 20ms, 100ms}),
          .guard_ttl = dice.pick({30ms, 1000ms}),
          .guard_hold = dice.pick({15ms, 250ms}),
          .delete_again_after = dice.pick({0ms, 0ms, 40ms})};
}

Policies one_prefix_per_mode(Policy policy) {
  std::vector<PrefixPolicy> prefixes;
  for (const GuardMode mode : kModes) {
    policy.guard = mode;
    prefixes.push_back({std::string{to_string(mode)} + ":", policy});
    prefixes.push_back({"*" + bystander_prefix(mode).substr(2), policy, true});
  }
  policy.guard = GuardMode::exclusive;
  return Policies{policy, std::move(prefixes)};
}

std::uint64_t version_at(const std::vector<Event>& events, Instant at) {
  return std::prev(std::ranges::upper_bound(events, at, {}, &Event::at))->version;
}

}  // namespace

std::string bystander_prefix(GuardMode mode) {
  return std::string{to_string(mode).substr(0, 2)} + ".kept." + std::string{to_string(mode)} + ":";
}

World::World(std::uint64_t seed)
    : dice(seed),
      policy(random_policy(dice)),
      replica(dice.pick({Replica::unused, Replica::unused, Replica::versions, Replica::embargo})),
      roomy(dice.one_in(3)),
      server({.memory_bytes = dice.pick<std::size_t>({2, 4}) << 20,
              .threads = dice.pick({1U, 2U}),
              .seed = seed,
              .flush_after_stall = kStall},
             one_prefix_per_mode(policy)) {
  server.wakeup_delay = [this] { return dice.up_to(kSlowestWakeup); };
  for (const GuardMode mode : kModes) {
    for (const char* id : {":1", ":2"}) rows.push_back({std::string{to_string(mode)} + id, mode});
    other_rows.push_back({rows.back().key, mode, 1});
  }
}

std::uint64_t World::commit(Row& row) {
  log_.push_back({server.now(), log_.size()});
  row.commits.push_back(log_.back());
  return log_.back().version;
}

void World::acknowledge(Row& row, std::uint64_t version) {
  if (version > row.acknowledged.back().version) {
    row.acknowledged.push_back({server.now(), version});
  }
}

Snapshot World::load(const Row& row, Duration lag) const {
  const Instant at = std::max(server.now() - lag, caught_up_at_);
  return {version_at(row.commits, at), version_at(log_, at)};
}

void World::restart() {
  caught_up_at_ = server.now();
  note_emptied();
  server.restart();
}

void World::flush(std::int32_t delay_s) {
  emptied_at_ = std::max(emptied_at_, server.now() + std::chrono::seconds{delay_s});
  server.flush(delay_s);
}

void World::freeze() {
  server.freeze(kStall + dice.up_to(100ms));
  emptied_at_ = std::max(emptied_at_, server.now() + 1s);  // Writes are short-lived until then.
  for (std::vector<Row>* database : {&rows, &other_rows}) {
    for (Row& row : *database) acknowledge(row, commit(row));
  }
}

bool World::may_delete_early(const Row& row) const {
  return policy.delete_again_after > 0ms && replica == Replica::unused &&
         row.guard != GuardMode::off;
}

void World::commit_after_delete(Row& row) {
  constexpr Duration kLatestRepeat = 110ms;  // Of a prefix, which waits for the background work.
  const Instant deleted_at = server.now();
  const Duration again = policy.delete_again_after;
  server.after(dice.up_to(again - 1ms), [=, this, &row] {
    server.after(2 * again + kLatestRepeat, [=, this, &row, version = commit(row)] {
      // A restart loses repeats, a full table drops them, and a full reserve delays a prefix's.
      if (emptied_at_ < deleted_at && prefixes_flooded_at + 1s < deleted_at &&
          !is_recent(Counter::deletes_not_repeated, dropped_, 1s)) {
        acknowledge(row, version);
      }
    });
  });
}

std::uint64_t World::counted(Counter counter) { return server.cache().stats().counters[counter]; }

Duration World::query_time() {
  if (dice.one_in(3000)) return dice.up_to(70s);
  return dice.up_to(dice.one_in(100) ? 1000ms : 20ms);
}

PlainFill World::begin_plain_fill(const Row& row) {
  const Duration slowest = is_pooled(row.guard) ? policy.lease_lifetime - 2 * kSlowestWakeup : 1h;
  return {load(row, 0ms), server.now(), std::min(query_time(), slowest),
          counted(Counter::guard_forgotten), counted(Counter::guard_approximated)};
}

bool World::guard_covers(const Row& row, const PlainFill& fill) {
  const Duration took = server.now() - fill.missed_at;
  if (is_pooled(row.guard) && took > fill.query) return false;  // The server froze meanwhile.
  return counted(Counter::guard_forgotten) == fill.forgotten &&
         (took < 1min - kSlowestWakeup ||
          counted(Counter::guard_approximated) == fill.approximated);
}

bool World::is_untraceable(const Row& row, const PlainFill& fill) {
  if (row.guard != GuardMode::pooled_strict) return row.guard == GuardMode::pooled;
  // A fill whose count was given up lowers another's, so the doubt outlasts both.
  return is_recent(Counter::guard_approximated, approximated_, 3 * policy.lease_lifetime) ||
         fill.query > policy.guard_hold;
}

bool World::is_recent(Counter counter, Rise& last_rise, Duration within) {
  if (const std::uint64_t count = counted(counter); count != last_rise.count) {
    last_rise = {server.now(), count};
  }
  return server.now() < last_rise.at + within;
}

std::string World::encode(const Snapshot& snapshot, bool untraceable) {
  const Stamp stamp{.version = snapshot.version,
                    .tolerated_until = untraceable ? server.now() + policy.guard_ttl : Instant{}};
  std::string value(sizeof stamp + dice.below(dice.one_in(50) ? 40'000 : 100), '.');
  std::memcpy(value.data(), &stamp, sizeof stamp);
  return value;
}

void World::read(fake::Server::Connection connection, const Row& row, Command command,
                 fake::Server::OnAnswer on_answer) {
  command.key = row.key;
  const Event least = needed(row);
  Duration oldest_stale = -1ms;
  if (command.stale_age_ms) {
    oldest_stale = Duration{*command.stale_age_ms};
  } else if (command.dialect == Dialect::mcrouter) {
    oldest_stale = policy.stale_for;
  } else if (command.dialect == Dialect::meta && !command.wait_ms && command.op == Op::get) {
    oldest_stale = Duration::max();
  }
  server.send(connection, command,
              [=, this, &row, on_answer = std::move(on_answer)](const fake::Answer& answer) {
                judge(row, answer, least, oldest_stale);
                on_answer(answer);
              });
}

void World::judge(const Row& row, const fake::Answer& answer, Event needed, Duration oldest_stale) {
  if (answer.status != Status::ok) return;
  if (answer.text.empty()) {
    if (oldest_stale == Duration::max() && (answer.granted || answer.busy)) return;
    fail(row.key, "a placeholder was served as a value");
  }
  judge(row, answer.text, answer.stale, needed, oldest_stale);
}

void World::judge(const Row& row, std::string_view value, bool stale, Event needed,
                  Duration oldest_stale) {
  ++answers_judged;
  Stamp stamp;
  if (value.size() < sizeof stamp) fail(row.key, "a placeholder was served as a value");
  std::memcpy(static_cast<void*>(&stamp), value.data(), sizeof stamp);
  if (!stale) {
    if (stamp.version >= needed.version || needed.at < stamp.tolerated_until) return;
    fail(row.key, "version " + std::to_string(stamp.version) + " was served as current after " +
                      std::to_string(needed.version) + " was acknowledged");
  }
  if (oldest_stale < 0ms) fail(row.key, "a stale value went to a reader who did not accept one");
  const auto outdated =
      std::ranges::upper_bound(row.acknowledged, stamp.version, {}, &Event::version);
  if (outdated != row.acknowledged.end() && stamp.tolerated_until == Instant{} &&
      server.now() - outdated->at > oldest_stale) {
    fail(row.key, "a stale value was older than its reader accepted");
  }
}

void World::fail(std::string_view key, const std::string& what) const {
  throw Violation{"operation " + std::to_string(server.operations()) + ", key " + std::string{key} +
                  ": " + what};
}

}  // namespace leasehold::simulation
