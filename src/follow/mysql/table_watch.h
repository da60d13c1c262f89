#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "follow/mysql/inspection.h"
#include "follow/mysql/rebuilds.h"

namespace leasehold::follow::mysql {

// Keeps up with the catalogue. The log announces most changes to it; a look at one table at a time
// finds the rest. A call that takes the primary may throw source::Error, and can be repeated.
class TableWatch {
 public:
  struct Reading {
    Coverage coverage;
    RuleSet altered;  // Since the last one. Their rows may have been read by the wrong definition.
  };

  // `tables` has each rule's table. Both must outlive this.
  TableWatch(std::span<const Rule> rules, std::span<const TableName> tables)
      : rules_(rules), tables_(tables) {}

  [[nodiscard]] bool is_stale() const { return is_stale_; }
  void mark_stale() { is_stale_ = true; }

  // A logged statement about the table has become visible.
  void explain(const TableName& table) { rebuilds_.explain(table); }

  [[nodiscard]] Reading read(Primary& primary, const Variables& variables);

  // Of the tables that were locked at the last reading, some may have changed.
  [[nodiscard]] bool has_locked() const { return !known_.locked.empty(); }
  void look_at_locked(Primary& primary, const Variables& variables);

  // Looks at the next table in turn, and at those that were locked. Returns the rules whose table
  // was rebuilt without the log, which has been dealt with up to the rank `log_read`.
  [[nodiscard]] RuleSet look(Primary& primary, const Variables& variables, std::uint64_t log_read);

 private:
  void look_at(const TableName& name, Primary& primary, const Variables& variables);
  void note_creations(Primary& primary, const std::set<TableName>& tables);

  std::span<const Rule> rules_;
  std::span<const TableName> tables_;
  TablesReport known_;
  Rebuilds rebuilds_;
  bool is_stale_ = true;
  std::size_t turn_ = 0;
};

}  // namespace leasehold::follow::mysql
