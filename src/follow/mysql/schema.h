#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// What the catalogue says of the followed tables, and of those whose changes cascade to them.
namespace leasehold::follow::mysql {

struct TableName {
  std::string schema;
  std::string name;

  // From `TABLE` or `SCHEMA.TABLE`, with or without backquotes. Throws std::invalid_argument.
  [[nodiscard]] static TableName parse(std::string_view text, const std::string& default_schema);

  // As a server with lower_case_table_names compares it, if `folds_case`.
  [[nodiscard]] TableName folded(bool folds_case) const;

  [[nodiscard]] std::string text() const { return schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

struct ColumnDefinition {
  std::string name;
  std::string type;     // In lower case, such as `int(5) unsigned zerofill`.
  std::string charset;  // Empty if it holds no text.
  bool ignores_case = false;

  bool operator==(const ColumnDefinition&) const = default;
};

// A foreign key through which a change to the parent changes this table's rows.
struct Cascade {
  enum class OnDelete { nothing, erase, update };

  std::vector<std::string> columns;  // Both lists are in lower case.
  TableName parent;
  std::vector<std::string> parent_columns;
  OnDelete on_delete = OnDelete::nothing;
  bool on_update = false;

  bool operator==(const Cascade&) const = default;
};

struct TableDefinition {
  // An indirect one shows rows that are kept, and changed, elsewhere.
  enum class Kind { missing, locked, table, versioned, view, indirect };

  Kind kind = Kind::missing;
  TableName name;                  // As the server spells it.
  bool may_hide_cascades = false;  // For want of a privilege.
  std::vector<ColumnDefinition> columns;
  std::vector<Cascade> cascades;

  bool operator==(const TableDefinition&) const = default;
};

// Has every table that a rule or a cascade in it names.
using Schema = std::map<TableName, TableDefinition>;

}  // namespace leasehold::follow::mysql
