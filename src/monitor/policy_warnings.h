#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/policy.h"
#include "model/report.h"

// Policies that are valid, but seldom what their author meant. Each warning is a line for the log.
namespace leasehold::monitor {

// If no key is safe from a setting that drops writes or shortens their lives.
[[nodiscard]] std::optional<std::string> blanket_warning(const Policies& policies);

// Finds prefix rules that miss their keys because a framework puts something in front.
class MissedPrefixes {
 public:
  // Names each rule once, until the policies change.
  std::vector<std::string> check(const std::shared_ptr<const Policies>& policies,
                                 std::span<const PrefixReport> groups);

 private:
  std::shared_ptr<const Policies> policies_;
  std::set<std::string> checked_groups_;
  std::set<std::string> named_rules_;
};

}  // namespace leasehold::monitor
