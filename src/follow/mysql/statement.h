#pragma once

#include <string>
#include <string_view>

#include "follow/mysql/events.h"

namespace leasehold::follow::mysql {

// What a statement that the log holds as text may have done.
struct Statement {
  enum class Kind {
    begin,
    end,  // A rollback too: it is logged only if it left something changed.
    xa_commit,
    xa_rollback,
    harmless,
    creates_table,
    alters_table,  // Or renames, replaces, repairs or drops it.
    empties_table,
    drops_schema,
    changes_rows,  // Of any table, through a view, a trigger or a function.
  };

  Kind kind = Kind::changes_rows;
  std::string xid;  // As spell_xid() has it.
};

[[nodiscard]] Statement classify(const Query& query);

// Whether the name may be in the text, as a whole word in any letter case. Comments and strings
// count, since where they end depends on the session.
[[nodiscard]] bool mentions(std::string_view text, std::string_view name);

}  // namespace leasehold::follow::mysql
