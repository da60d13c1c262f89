#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "follow/mysql/schema.h"
#include "follow/mysql/spelling.h"
#include "follow/rule.h"

namespace leasehold::follow::mysql {

// What a change to one table outdates.
struct Watch {
  struct Key {
    std::size_t rule = 0;
    std::vector<Format> formats;  // For each part of the rule's template.
  };

  std::vector<Key> keys;

  // The prefixes that cascades reach, which the log does not show.
  RuleSet on_delete;
  std::map<std::string, RuleSet> on_update;  // By the column that changes.
  bool logs_deletes_as_updates = false;

  [[nodiscard]] RuleSet own_rules() const;
  [[nodiscard]] RuleSet cascade_rules() const;
};

struct Coverage {
  std::map<TableName, Watch> tables;
  bool folds_case = false;
  std::vector<std::string> costs;   // What the follower will do, short of the exact keys.
  std::vector<std::string> faults;  // Each with its remedy.
};

// What the server's settings and the user add to the schema.
struct Surroundings {
  std::string account;  // As GRANT spells it.
  bool folds_case = false;
  bool is_utc = true;

  bool operator==(const Surroundings&) const = default;
};

// `tables` has each rule's table. Performs no I/O.
[[nodiscard]] Coverage cover(std::span<const Rule> rules, std::span<const TableName> tables,
                             const Schema& schema, const Surroundings& surroundings);

// The rules whose table, or the cascades that reach it, differ between the two.
[[nodiscard]] RuleSet altered_rules(std::span<const TableName> tables, const Schema& before,
                                    const Schema& after);

}  // namespace leasehold::follow::mysql
