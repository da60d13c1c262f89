#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lease/fill_history.h"
#include "lease/group_applicant.h"
#include "lease/group_list.h"
#include "model/policy.h"
#include "model/report.h"

namespace leasehold::lease {

// What one shard has counted and seen. Every list in it is bounded.
class Statistics {
 public:
  explicit Statistics(GroupList& list) : applicant_(list) {}

  void count(Counter counter, std::uint64_t times = 1) { counters_[counter] += times; }
  // These two are of the key's group.
  [[nodiscard]] PrefixReport& group(std::string_view key, const PrefixPolicy& rule) {
    return obtain(key, rule).report;
  }
  [[nodiscard]] FillHistory& fills(std::string_view key, const PrefixPolicy& rule) {
    return *obtain(key, rule).fills;
  }
  // For a group that the list has dropped.
  void forget_group(const std::string& name) { groups_.erase(name); }
  void note_collisions(std::string_view key, std::uint64_t times = 1);
  void note_incident(const Incident& incident);
  void note_wait(Duration waited);

  void add_to(Counters& counters, WaitHistogram& waits) const;
  // Keeps `findings` in its stated order.
  void add_to(Findings& findings, const Policies& policies) const;

 private:
  struct Group {
    PrefixReport report;
    std::shared_ptr<FillHistory> fills;
  };

  [[nodiscard]] Group& obtain(std::string_view key, const PrefixPolicy& rule);
  [[nodiscard]] Group* find_or_join(std::string_view name, bool of_rule);

  Counters counters_;
  WaitHistogram waits_;
  std::map<std::string, Group, std::less<>> groups_;
  GroupApplicant applicant_;
  std::vector<ContendedKey> contended_;
  std::deque<Incident> incidents_;  // Newest first.
};

}  // namespace leasehold::lease
