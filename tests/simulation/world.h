#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "fake_server.h"

namespace leasehold::simulation {

using namespace std::chrono_literals;

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Avoids the standard distributions, whose results differ between standard libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  Duration up_to(Duration longest) { return Duration{below(longest.count() + 1)}; }
  template <class Choice>
  Choice pick(std::initializer_list<Choice> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

inline constexpr Duration kWorstLag = 150ms;
inline constexpr Duration kSlowestWakeup = 3ms;
inline constexpr Duration kStall = 250ms;

inline constexpr std::array kModes{GuardMode::off, GuardMode::observe, GuardMode::exclusive,
                                   GuardMode::pooled, GuardMode::pooled_strict};

// Begins like the mode's other keys, but no prefix that is invalidated covers it. Its rule is a
// pattern.
[[nodiscard]] std::string bystander_prefix(GuardMode mode);

// How writers keep a lagging replica's values out of the cache.
enum class Replica : std::uint8_t { unused, versions, embargo };

struct Event {
  Instant at;
  std::uint64_t version = 0;  // A position in the database's log.
};

struct Row {
  std::string key;
  GuardMode guard = GuardMode::off;
  Database database = 0;
  std::vector<Event> commits{{}};
  std::vector<Event> acknowledged{{}};  // Invalidations, each newer than the one before.
};

// What a filler read, and so what it caches.
struct Snapshot {
  std::uint64_t version = 0;
  std::uint64_t position = 0;
};

// A fill with no token, between its miss and its write.
struct PlainFill {
  Snapshot snapshot;
  Instant missed_at;
  Duration query;
  std::uint64_t forgotten = 0;  // The guard's counts at the miss.
  std::uint64_t approximated = 0;
};

// The database, the cache in front of it, and the judge of the cache's answers.
class World {
 public:
  explicit World(std::uint64_t seed);

  std::uint64_t commit(Row& row);
  void acknowledge(Row& row, std::uint64_t version);
  [[nodiscard]] Snapshot load(const Row& row, Duration lag) const;
  // A restart loses floors and embargoes, so the promise needs the replica to have caught up.
  void restart();
  void flush(std::int32_t delay_s = 0);
  // Meanwhile every row is written, and its writer gives up on the delete.
  void freeze();
  // Whether a writer may delete before it commits, as `delete-again-after` allows.
  [[nodiscard]] bool may_delete_early(const Row& row) const;
  // For such a delete, just answered. The commit counts as acknowledged once the repeat is past.
  void commit_after_delete(Row& row);
  [[nodiscard]] std::string any_host() { return "web" + std::to_string(dice.below(hosts_)); }
  void note_emptied() { emptied_at_ = std::max(emptied_at_, server.now()); }
  // When the latest restart or flush of database 0 took effect, or will.
  [[nodiscard]] Instant emptied_at() const { return emptied_at_; }
  [[nodiscard]] std::uint64_t counted(Counter counter);
  [[nodiscard]] Duration query_time();
  [[nodiscard]] PlainFill begin_plain_fill(const Row& row);
  // The guard says when it has forgotten a miss, and keeps an approximate one for a minute.
  [[nodiscard]] bool guard_covers(const Row& row, const PlainFill& fill);
  // Whether its mode promises only that the fill, sent now, is not old for over `guard-ttl`.
  [[nodiscard]] bool is_untraceable(const Row& row, const PlainFill& fill);
  // An `add` that fills away from its miss, or long after it, is taken for a lock, which no repeat
  // removes.
  [[nodiscard]] bool may_fill_by_add(const PlainFill& fill, bool has_own_miss) const {
    const bool recent = server.now() - fill.missed_at < policy.lease_lifetime - kSlowestWakeup;
    return (has_own_miss && recent) || policy.delete_again_after == 0ms;
  }
  // As Django does. Those two settings expect that the miss after a refused `add` never fills.
  [[nodiscard]] bool reads_after_add(const Row& row) const {
    return row.guard == GuardMode::pooled_strict || policy.delete_again_after > 0ms;
  }

  [[nodiscard]] std::string encode(const Snapshot& snapshot, bool untraceable);
  // Sends a read, and throws Violation if its answer breaks the promise.
  void read(fake::Server::Connection connection, const Row& row, Command command,
            fake::Server::OnAnswer on_answer);
  // What a read that begins now must return at least.
  [[nodiscard]] Event needed(const Row& row) const {
    return {server.now(), row.acknowledged.back().version};
  }
  // Throws Violation if serving this value breaks the promise.
  void judge(const Row& row, std::string_view value, bool stale, Event needed,
             Duration oldest_stale);
  [[noreturn]] void fail(std::string_view key, const std::string& what) const;

  Dice dice;
  Policy policy;
  Replica replica;
  // The values fit in memory, and the cache is seldom emptied. Its tables still overflow.
  bool roomy;
  std::vector<Row> rows;
  std::vector<Row> other_rows;  // With the same keys, in a database that only Redis clients reach.
  fake::Server server;
  Instant prefixes_flooded_at;
  std::uint64_t answers_judged = 0;
  std::uint64_t bystander_writes = 0;
  std::uint64_t bystander_writes_harmed = 0;

 private:
  // A counter's value, and when it was first seen to have it.
  struct Rise {
    Instant at;
    std::uint64_t count = 0;
  };

  // Whether the counter may have risen within that time.
  [[nodiscard]] bool is_recent(Counter counter, Rise& last_rise, Duration within);
  void judge(const Row& row, const fake::Answer& answer, Event needed, Duration oldest_stale);

  std::vector<Event> log_{{}};
  std::uint64_t hosts_ = dice.pick({1, 3, 20});
  Rise approximated_;
  Rise dropped_;
  Instant caught_up_at_;
  Instant emptied_at_;
};

}  // namespace leasehold::simulation
