#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "follow/feed.h"
#include "follow/mysql/pending.h"
#include "follow/mysql/table_watch.h"
#include "follow/mysql/translator.h"

namespace leasehold::follow::mysql {

// How far one run of one server has been followed. There is no other checkpoint: to be without a
// trail is a gap.
struct Trail {
  std::string server;
  Cursor start;
  Translator translator;
  TableWatch tables;

  // Commits before `start` that MariaDB may not have made visible by then.
  std::set<std::string> unfinished_xa;
  bool replica_was_awaited = false;

  Pending pending;

  // Not yet yielded.
  bool owes_gap = true;
  Outdated due;

  [[nodiscard]] Cursor resume_from() const {
    return translator.position().file.empty() ? start : Cursor{translator.position()};
  }
};

// The feed's state that outlasts a connection to the source.
struct FeedState {
  std::vector<TableName> tables;  // Of each rule.
  std::optional<Trail> trail;

  FeedStatus status;
  LagMeter lag;
  std::uint64_t events = 0;
  Position latest_gap{};

  // So that nothing is logged twice, or too often.
  std::set<std::string> announced;
  std::map<Unlogged, Steady::time_point> next_warning;

  [[nodiscard]] bool has_begun() const { return status.gaps > 0; }  // The first start is one.
};

}  // namespace leasehold::follow::mysql
