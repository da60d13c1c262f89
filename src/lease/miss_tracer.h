#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "lease/call_context.h"
#include "model/clock.h"
#include "model/policy.h"

namespace leasehold::lease {

// What a `set` or an `add` was, to judge by the misses of all connections on its key. The fields
// are explained where model/traffic.h counts them.
struct WriteTrace {
  bool fill = false;
  bool reload = false;
  bool untraced = false;
  bool foreign = false;
  bool shows_mistake = false;
  bool follows_fill = false;  // No fill, but so soon after one that it may be the real one.
  bool raced = false;
  bool in_hold = false;
  bool suspect = false;
  std::uint32_t filled_misses = 0;
  std::uint32_t herd_queries = 0;
  std::optional<Duration> load;
};

// Follows recent plain misses by key, where the guard follows them by connection, and so notices
// the fills that the guard cannot trace. It decides no answer, so it has a fixed size and forgets
// what does not fit. Not thread-safe.
class MissTracer {
 public:
  // So many loads of one key at once are a herd. Fewer overlap by chance.
  static constexpr int kHerdSize = 4;

  struct Client {
    CallerId caller = 0;
    PeerId peer = 0;
  };
  struct Write {
    Client client;
    bool is_stored = false;
    std::optional<Instant> own_miss;  // As the guard knows it.
  };

  explicit MissTracer(std::size_t keys) : fingerprints_(keys / kWays), keys_(keys) {}

  void note_miss(std::uint64_t hash, Client client, Instant now);
  // True if the caller itself had filled the key.
  [[nodiscard]] bool note_delete(std::uint64_t hash, CallerId caller, const Policy& policy,
                                 Instant now);
  [[nodiscard]] bool knows(std::uint64_t hash) const { return place_of(hash).has_value(); }
  [[nodiscard]] WriteTrace trace(std::uint64_t hash, const Write& write, const Policy& policy,
                                 Instant now);
  // When it last forgot many keys whose fills were probably still to come.
  [[nodiscard]] std::optional<Instant> overrun_at() const { return overrun_at_; }

 private:
  static constexpr std::size_t kWays = 4;

  // The misses since the key was last written or deleted, and the fills since the first of them.
  struct Round {
    Instant began;
    std::uint32_t callers = 0;  // A bit for each.
    std::uint16_t misses = 0;
    std::uint16_t fills = 0;
    bool ended = true;
    bool herd_counted = false;
  };
  struct KeyTrace {
    Round round;
    Instant last_miss;
    Instant owed_since;
    Instant last_raced_miss;
    Instant suspect_until;
    std::uint32_t filler = 0;    // One more than its CallerId.
    std::uint32_t callers = 0;   // A bit for each that owes a fill.
    std::uint16_t owed = 0;      // Misses less fills.
    std::uint16_t untraced = 0;  // Of the fills since none was owed.
    std::uint16_t peers = 0;     // A bit for each that owes one.
    std::uint16_t raced_peers = 0;
    bool was_loaded = false;  // Or deleted.
    bool was_reloaded = false;

    void forget_old_misses(Instant now);
    void begin_round(Instant now);
    void count_fill(const Write& write, Instant now, WriteTrace& trace);
    [[nodiscard]] Instant kept_until() const;
  };

  [[nodiscard]] std::size_t row_of(std::uint64_t hash) const {
    return (hash >> 8 & 0xffff) * fingerprints_.size() >> 16;
  }
  [[nodiscard]] static std::uint32_t fingerprint_of(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash >> 24) | 1;
  }
  [[nodiscard]] std::optional<std::size_t> place_of(std::uint64_t hash) const {
    const std::size_t row = row_of(hash);
    for (std::size_t way = 0; way < kWays; ++way) {
      if (fingerprints_[row][way] == fingerprint_of(hash)) return row * kWays + way;
    }
    return std::nullopt;
  }
  [[nodiscard]] KeyTrace* find(std::uint64_t hash, Instant now);
  [[nodiscard]] KeyTrace& obtain(std::uint64_t hash, Instant now);
  void note_forgetting(const KeyTrace& key, Instant now);

  std::vector<std::array<std::uint32_t, kWays>> fingerprints_;  // Apart, since every write asks.
  std::vector<KeyTrace> keys_;
  int forgotten_ = 0;
  int forgotten_early_ = 0;  // Of those.
  std::optional<Instant> overrun_at_;
};

}  // namespace leasehold::lease
