#pragma once

#include <string>
#include <vector>

#include "follow/mysql/events.h"
#include "follow/mysql/schema.h"

namespace leasehold::follow::mysql {

// What a statement that the log holds as text may have done.
struct Statement {
  enum class Kind {
    begin,
    end,  // A rollback too: it is logged only if it left something changed.
    xa_commit,
    xa_rollback,
    harmless,
    keeps_rows,    // It creates, indexes or optimises its targets.
    alters_table,  // Or renames, replaces, repairs or drops them.
    empties_table,
    drops_schema,
    changes_rows,  // Of any table, through a view, a trigger or a function.
  };

  Kind kind = Kind::changes_rows;
  std::string xid;  // As spell_xid() has it.

  // In lower case, perhaps with some keywords among them. Those of drops_schema have no table.
  std::vector<TableName> targets;
  bool drops_constraint = false;

  [[nodiscard]] bool may_target(const TableName& table) const;
};

[[nodiscard]] Statement classify(const Query& query);

}  // namespace leasehold::follow::mysql
