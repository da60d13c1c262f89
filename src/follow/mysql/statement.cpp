#include "follow/mysql/statement.h"

#include <algorithm>

#include "base/parse.h"
#include "follow/mysql/charset.h"
#include "follow/mysql/words.h"

namespace leasehold::follow::mysql {
namespace {

bool accept_index_clause(Words& clause) {
  if (clause.accept({"add"})) {
    return clause.accept(
        {"index", "key", "unique", "fulltext", "spatial", "constraint", "foreign", "check"});
  }
  if (clause.accept({"drop", "rename", "alter"})) return clause.accept({"index", "key"});
  return clause.accept({"algorithm", "lock", "disable", "enable"});
}

// Whether an ALTER TABLE's clauses only add or drop indexes, or add constraints. A primary key may
// turn NULL into a value.
bool only_indexes(Words clauses) {
  if (Words(clauses).seek({"primary", "partition"})) return false;
  for (; !clauses.at_end(); clauses.skip_clause()) {
    if (!accept_index_clause(clauses)) return false;
  }
  return true;
}

// No view, trigger, routine or user has rows of its own, so their DDL is harmless.
class Classifier {
 public:
  explicit Classifier(const Query& query)
      : words_(query.text),
        schema_(lower_case(query.schema)),
        has_backslash_(query.text.find('\\') != query.text.npos) {}

  Statement run() {
    statement_.kind = kind();
    return std::move(statement_);
  }

 private:
  using Kind = Statement::Kind;

  Kind kind() {
    while (words_.accept({"set"})) {
      if (words_.accept({"password", "default"})) return Kind::harmless;
      if (!words_.accept({"statement"}) || !words_.seek({"for"})) return Kind::changes_rows;
    }
    if (words_.accept({"begin"})) return Kind::begin;
    if (words_.accept({"commit"})) return Kind::end;
    if (words_.accept({"rollback"})) return words_.accept({"to"}) ? Kind::harmless : Kind::end;
    if (words_.accept({"xa"})) return after_xa();
    if (words_.accept({"create"})) return after_create();
    if (words_.accept({"alter"})) return after_alter();
    if (words_.accept({"drop"})) return after_drop();
    if (words_.accept({"truncate"})) return with_every_name(Kind::empties_table);
    if (words_.accept({"optimize"})) return with_every_name(Kind::keeps_rows);
    if (words_.accept({"repair"})) return with_every_name(Kind::alters_table);
    if (words_.accept({"rename"})) {
      return accept_table() ? with_every_name(Kind::alters_table) : Kind::harmless;
    }
    // MariaDB's ANALYZE also runs an UPDATE or a DELETE.
    if (words_.accept({"analyze"})) return accept_table() ? Kind::harmless : Kind::changes_rows;
    const bool is_harmless = words_.at_end() ||
                             words_.accept({"savepoint", "release", "flush", "grant", "revoke",
                                            "install", "uninstall"}) ||
                             is_housekeeping();
    return is_harmless ? Kind::harmless : Kind::changes_rows;
  }

  Kind after_xa() {
    if (words_.accept({"start", "begin"})) return Kind::begin;
    const bool commits = words_.accept({"commit"});
    if (!commits && !words_.accept({"rollback"})) return Kind::harmless;
    statement_.xid = words_.take_rest();
    return commits ? Kind::xa_commit : Kind::xa_rollback;
  }

  Kind after_create() {
    const bool replaces = words_.accept({"or"}) && words_.accept({"replace"});
    if (replaces && words_.accept({"database", "schema"})) return with_schema();
    words_.skip_any({"unique", "fulltext", "spatial", "vector", "temporary"});
    if (words_.accept({"index"})) return with_indexed_table();
    if (!accept_table()) return Kind::harmless;
    // A row format logs the table without its query, which may call any function.
    if (!take_target() || words_.seek({"select"})) return Kind::changes_rows;
    return replaces ? Kind::alters_table : Kind::keeps_rows;
  }

  Kind after_alter() {
    words_.skip_any({"online", "offline"});
    const bool drops_duplicates = words_.accept({"ignore"});
    if (!accept_table()) return Kind::harmless;
    if (!take_target()) return Kind::changes_rows;
    // With a backslash, where a string ends depends on the session.
    if (!drops_duplicates && !has_backslash_ && only_indexes(words_)) return Kind::keeps_rows;
    for (Words rest = words_; rest.seek({"drop"});) {
      if (rest.accept({"foreign", "constraint"})) statement_.drops_constraint = true;
    }
    // It may take another table's name, or trade a partition with one.
    while (words_.seek({"rename", "table"})) {
      words_.skip_any({"to", "as"});
      take_target();
    }
    return Kind::alters_table;
  }

  Kind after_drop() {
    if (words_.accept({"database", "schema"})) return with_schema();
    if (words_.accept({"index"})) return with_indexed_table();
    return accept_table() ? with_every_name(Kind::alters_table) : Kind::harmless;
  }

  // Amazon RDS writes to mysql.rds_heartbeat2 and its like every few minutes, as statements.
  bool is_housekeeping() {
    if (!words_.accept({"insert", "replace", "update", "delete"})) return false;
    words_.skip_any({"ignore", "into", "from"});
    const std::optional<TableName> table = words_.take_name(schema_);
    return table && table->schema == "mysql" && table->name.starts_with("rds_");
  }

  bool accept_table() {
    words_.skip_any({"no_write_to_binlog", "local"});
    return words_.accept({"table", "tables"});
  }

  bool take_target() {
    words_.skip_any({"if", "not", "exists"});
    std::optional<TableName> name = words_.take_name(schema_);
    if (name) statement_.targets.push_back(std::move(*name));
    return name.has_value();
  }

  Kind with_every_name(Kind kind) {
    while (!words_.at_end()) take_target();
    return kind;
  }

  Kind with_indexed_table() {
    if (words_.seek({"on"})) take_target();
    return Kind::keeps_rows;
  }

  Kind with_schema() {
    if (!take_target()) return Kind::changes_rows;
    statement_.targets.back() = {statement_.targets.back().name, ""};
    return Kind::drops_schema;
  }

  Words words_;
  std::string schema_;
  bool has_backslash_;
  Statement statement_;
};

// The text is in its session's character set, so any two names beyond ASCII may be the same.
bool may_be_same(std::string_view written, std::string_view name) {
  return equal_ignoring_case(written, name) || (!is_ascii(written) && !is_ascii(name));
}

}  // namespace

bool Statement::may_target(const TableName& table) const {
  return std::ranges::any_of(targets, [&](const TableName& target) {
    return may_be_same(target.schema, table.schema) &&
           (kind == Kind::drops_schema || may_be_same(target.name, table.name));
  });
}

Statement classify(const Query& query) { return Classifier(query).run(); }

}  // namespace leasehold::follow::mysql
