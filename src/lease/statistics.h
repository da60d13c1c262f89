#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/policy.h"
#include "model/report.h"

namespace leasehold::lease {

// What one shard has counted and seen. Every list in it is bounded.
class Statistics {
 public:
  void count(Counter counter, std::uint64_t times = 1) { counters_[counter] += times; }
  // The report of the key's group.
  [[nodiscard]] PrefixReport& group(std::string_view key, const PrefixPolicy& rule);
  void note_collisions(std::string_view key, std::uint64_t times = 1);
  void note_incident(const Incident& incident);
  void note_wait(Duration waited);

  void add_to(Counters& counters, WaitHistogram& waits) const;
  // Keeps `findings` in its stated order, and bounded.
  void add_to(Findings& findings, const Policies& policies) const;

 private:
  Counters counters_;
  WaitHistogram waits_;
  std::map<std::string, PrefixReport, std::less<>> groups_;
  std::vector<ContendedKey> contended_;
  std::deque<Incident> incidents_;  // Newest first.
};

}  // namespace leasehold::lease
