#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/clock.h"
#include "model/key.h"

// What clients that take no leases do with each kind of key. Verdicts and advice follow from it.
namespace leasehold {

// How long it took from a miss to its fill.
struct LoadTimes {
  static constexpr std::array<std::int64_t, 24> kUpperBoundsMs{
      1,   2,   5,   10,   20,   30,   50,   75,   100,  150,   200,   300,
      400, 500, 750, 1000, 1500, 2000, 3000, 5000, 7500, 10000, 30000, 60000};

  // A fill later than the last bound was no load.
  void add(Duration time, std::uint64_t count = 1);
  // The bound of the bucket within which that share ended. Zero if there was no load.
  [[nodiscard]] Duration within(double share) const;
  // The next bound above that.
  [[nodiscard]] Duration safely_above(double share) const;

  std::array<std::uint64_t, kUpperBoundsMs.size()> buckets{};  // Not cumulative.
};

enum class Trouble : std::uint8_t {
  stale_set,  // That was let in.
  race,       // A stored fill that may be stale.
  herd,       // Counts the queries that were repeated.
  untraced,   // A fill whose own miss is not known.
  refusals,   // `pooled-strict` has gone on refusing many of the fills.
};
inline constexpr std::array<std::string_view, 5> kTroubleNames{"stale_set", "race", "herd",
                                                               "untraced", "refusals"};

// The latest run of a trouble.
struct Episode {
  static constexpr Duration kOverAfter = std::chrono::minutes{5};
  static constexpr Duration kForgottenAfter = std::chrono::minutes{30};

  [[nodiscard]] bool is_present() const { return count > 0 && !superseded && age < kOverAfter; }
  Episode& operator+=(const Episode& other);

  std::uint64_t count = 0;
  Duration age{};           // Since it last happened.
  bool superseded = false;  // The guard's settings have changed since.
};

// Counts since the start, or the last `stats reset`. A fill is a `set` or an `add`, stored or not,
// of a key that somebody has just missed.
struct Traffic {
  std::uint64_t fills = 0;
  std::uint64_t adds = 0;  // Of the fills.
  std::uint64_t adds_stored = 0;
  std::uint64_t reloads = 0;        // Fills of a key that had been loaded or deleted before.
  std::uint64_t filled_misses = 0;  // Misses on keys that were then filled.
  std::uint64_t untraced = 0;       // Fills from a connection with no miss of its own.
  std::uint64_t foreign = 0;        // Of those, from an address with none.
  std::uint64_t mistaken = 0;       // Of the untraced, those that proved to be a writer's.
  std::uint64_t raced = 0;          // Fills that a delete may have overtaken.
  std::uint64_t raced_untraced = 0;
  std::uint64_t raced_in_hold = 0;  // Within `guard-hold`, so that `pooled-strict` refuses them.
  std::uint64_t suspect = 0;        // Writes that the pooled modes refuse or cut short.
  std::uint64_t overtaken = 0;      // Stale sets, stopped or not.
  std::uint64_t herd_queries = 0;   // That a herd repeated.
  std::uint64_t overwrites = 0;     // Of a value, with no miss before. Sampled.
  std::uint64_t creations = 0;      // Likewise, where there was none.
  std::uint64_t claims = 0;         // Adds with no miss before.
  std::uint64_t releases = 0;       // Deletes by the connection whose fill was stored last.
  std::uint64_t arithmetic = 0;
  std::uint64_t hidden_state = 0;  // Kinds of counters, locks or sessions that -X has added in.
  std::uint64_t key_bits = 0;      // One of 64 for each key, to tell few keys from many.
  LoadTimes loads;
  std::array<Episode, kTroubleNames.size()> episodes;

  [[nodiscard]] const Episode& operator[](Trouble trouble) const {
    return episodes[static_cast<std::size_t>(trouble)];
  }
  Traffic& operator+=(const Traffic& other);
};

inline constexpr auto kTrafficCounts =
    std::to_array<std::pair<std::string_view, std::uint64_t Traffic::*>>({
        {"fills", &Traffic::fills},
        {"adds", &Traffic::adds},
        {"adds_stored", &Traffic::adds_stored},
        {"reloads", &Traffic::reloads},
        {"filled_misses", &Traffic::filled_misses},
        {"untraced", &Traffic::untraced},
        {"foreign", &Traffic::foreign},
        {"mistaken", &Traffic::mistaken},
        {"raced", &Traffic::raced},
        {"raced_untraced", &Traffic::raced_untraced},
        {"raced_in_hold", &Traffic::raced_in_hold},
        {"suspect", &Traffic::suspect},
        {"overtaken", &Traffic::overtaken},
        {"herd_queries", &Traffic::herd_queries},
        {"overwrites", &Traffic::overwrites},
        {"creations", &Traffic::creations},
        {"claims", &Traffic::claims},
        {"releases", &Traffic::releases},
        {"arithmetic", &Traffic::arithmetic},
        {"hidden_state", &Traffic::hidden_state},
    });

// The two parts of a KeyKind.
struct KindName {
  std::string stem;
  std::string ending;

  auto operator<=>(const KindName&) const = default;
};

// A value that is still served, though it was or may have been a stale set.
struct Leftover {
  KindName kind;
  std::string key;  // Empty if keys are hidden.
  Database database = 0;
};

struct TrafficReport {
  std::map<KindName, Traffic> kinds;
  std::vector<Leftover> leftovers;  // The latest few dozen of each shard.
  bool overrun = false;             // Misses have lately come too fast to be traced to their fills.
};

}  // namespace leasehold
