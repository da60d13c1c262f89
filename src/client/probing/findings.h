#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "leasehold/probe.h"

namespace leasehold::client {

// Decides, from a series of looks, which mismatches on one server are stale keys. Performs no I/O.
//
// A mismatch belongs to one write of a key, and ends when the key is written again. So a key that
// is caught time after time between a commit and its invalidation never adds up to a stale one.
class Findings {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::size_t kMaxTracked = 100'000;  // Of suspects, and of stale keys.

  struct Look {
    std::optional<Verdict> verdict;  // Empty when nothing is cached.
    std::uint64_t write = 0;         // Tells one write of the key from another.
    Time time;                       // After the source has answered.

    [[nodiscard]] bool is_inconclusive() const {
      return verdict == Verdict::unknown || verdict == Verdict::unchecked;
    }
  };

  explicit Findings(const std::vector<Milliseconds>& rechecks);

  void sample(const std::string& key, const Look& look);

  // The suspect whose recheck comes first, and when.
  [[nodiscard]] std::optional<std::pair<Time, std::string>> next_recheck() const;

  // Takes a look that began once it was due. Returns the key if that proves it stale.
  std::optional<StaleKey> recheck(const std::string& key, const Look& look);

  void repaired(const std::string& key);

  // Each stale key that is not yet gone, in turn, to be passed to update().
  [[nodiscard]] std::optional<std::string> next_lingering();
  void update(const std::string& key, const Look& look);

  [[nodiscard]] bool full() const { return suspects_.size() >= kMaxTracked; }
  [[nodiscard]] ProbeReport report() const;

 private:
  struct Mismatch {
    std::uint64_t write = 0;
    Time since;
    std::size_t outlasted = 0;  // The index of the last time scale at which it was seen.
    std::uint64_t samples = 0;  // That landed on it.

    [[nodiscard]] bool shown_by(const Look& look) const {
      return look.verdict == Verdict::different && look.write == write;
    }
  };
  struct Proven {
    Mismatch mismatch;
    StaleKey entry;
  };
  using Suspects = std::map<std::string, Mismatch>;

  [[nodiscard]] Time due(const Mismatch& mismatch) const;
  void count_sample(Mismatch& mismatch);
  void clear_suspect(Suspects::iterator suspect);
  void forget(Suspects::iterator suspect);

  ProbeReport totals_;
  Suspects suspects_;
  std::set<std::pair<Time, std::string>> schedule_;  // One entry for each suspect.
  std::map<std::string, Proven> stale_;
  std::set<std::string> lingering_;  // The keys of stale_ that are not gone.
  std::string last_lingering_;
};

// Adds one server's report to the total of others that had the same rechecks.
void add_report(ProbeReport& total, const ProbeReport& report, const std::string& server);

}  // namespace leasehold::client
