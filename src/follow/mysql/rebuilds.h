#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "follow/mysql/schema.h"

namespace leasehold::follow::mysql {

// Finds tables that were created anew without a word in the log, as by a dump that turns
// sql_log_bin off. Performs no I/O.
class Rebuilds {
 public:
  // `log_end` is a rank that was read after `created`.
  void observe(const TableName& table, const std::string& created, std::uint64_t log_end) {
    Known& known = tables_.try_emplace(table, Known{created}).first->second;
    if (known.created != created) known = {created, log_end};
  }

  // The log has a statement that may have rebuilt it.
  void explain(const TableName& table) { tables_.erase(table); }

  // The catalogue runs ahead of the log, so one counts only once that has been read up to it.
  [[nodiscard]] std::vector<TableName> take_unexplained(std::uint64_t log_read) {
    std::vector<TableName> found;
    for (auto& [table, known] : tables_) {
      if (known.suspect_until == 0 || known.suspect_until > log_read) continue;
      known.suspect_until = 0;
      found.push_back(table);
    }
    return found;
  }

 private:
  struct Known {
    std::string created;
    std::uint64_t suspect_until = 0;
  };
  std::map<TableName, Known> tables_;
};

}  // namespace leasehold::follow::mysql
