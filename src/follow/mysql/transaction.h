#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "follow/feed.h"
#include "follow/mysql/coverage.h"
#include "follow/mysql/position.h"

namespace leasehold::follow::mysql {

struct Transaction {
  LogPosition start;
  bool has_commit = true;    // Or it is a lone event, whose visibility nothing shows.
  std::uint64_t end = 0;     // A rank. MariaDB's visibility goes by it.
  std::optional<Gtid> gtid;  // MySQL's.
  std::string xid;           // If it is an XA COMMIT.

  std::uint64_t rows = 0;
  Outdated outdated;
  std::map<Unlogged, std::string> unlogged;  // With what happened, free of the users' data.
  std::set<TableName> ddl_targets;           // Of the tables that are watched.
  bool may_change_schema = false;

  void outdate_prefixes(const RuleSet& rules, Unlogged cause, const std::string& what) {
    outdated.add_prefixes(rules);
    if (!rules.empty()) unlogged.try_emplace(cause, what);
  }
};

}  // namespace leasehold::follow::mysql
