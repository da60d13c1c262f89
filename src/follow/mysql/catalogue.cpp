#include "follow/mysql/catalogue.h"

#include <mysqld_error.h>

#include <algorithm>

#include "base/parse.h"

namespace leasehold::follow::mysql {
namespace {

class TableQuestions {
 public:
  TableQuestions(source::MysqlConnection& connection, const TableName& name)
      : connection_(connection), name_(name) {}

  // NULL is read as no text. Throws source::Locked.
  std::vector<std::vector<std::string>> ask(const std::string& columns, const std::string& view,
                                            const std::string& rest = "",
                                            const std::string& schema_column = "table_schema") {
    const std::string sql = "select " + columns + " from information_schema." + view + " where " +
                            schema_column + " = " + connection_.quote(name_.schema) +
                            " and table_name = " + connection_.quote(name_.name) + " " + rest;
    std::vector<std::vector<std::string>> texts;
    for (const source::Row& row : connection_.query(sql)) {
      std::vector<std::string>& text = texts.emplace_back();
      for (const source::Cell& cell : row) text.push_back(cell.value_or(""));
    }
    // MariaDB leaves out a table that it may not wait for, and only warns.
    for (const auto& [code, message] : connection_.warnings()) {
      if (code == ER_LOCK_WAIT_TIMEOUT || code == ER_WARN_I_S_SKIPPED_TABLE) {
        throw source::Locked(message);
      }
    }
    return texts;
  }

 private:
  source::MysqlConnection& connection_;
  const TableName& name_;
};

bool changes_child(const std::string& rule) { return rule != "RESTRICT" && rule != "NO ACTION"; }

void read_cascades(TableQuestions& questions, TableDefinition& table) {
  std::map<std::string, Cascade> keys;
  for (const auto& row : questions.ask(
           "constraint_name, column_name, referenced_table_schema, referenced_table_name, "
           "referenced_column_name",
           "key_column_usage", "and referenced_table_name is not null order by ordinal_position")) {
    Cascade& key = keys[row[0]];
    key.columns.push_back(lower_case(row[1]));
    key.parent = {row[2], row[3]};
    key.parent_columns.push_back(lower_case(row[4]));
  }
  if (keys.empty()) return;

  const auto rules = questions.ask("constraint_name, delete_rule, update_rule",
                                   "referential_constraints", "", "constraint_schema");
  for (auto& [name, key] : keys) {
    auto rule = std::ranges::find(rules, name, [](const auto& row) { return row[0]; });
    // MariaDB shows them only to a user with more than SELECT on the whole database.
    const bool is_hidden = rule == rules.end();
    table.may_hide_cascades = table.may_hide_cascades || is_hidden;
    if (is_hidden || (*rule)[1] == "CASCADE") {
      key.on_delete = Cascade::OnDelete::erase;
    } else if (changes_child((*rule)[1])) {
      key.on_delete = Cascade::OnDelete::update;
    }
    key.on_update = is_hidden || changes_child((*rule)[2]);
    if (key.on_update || key.on_delete != Cascade::OnDelete::nothing) {
      table.cascades.push_back(std::move(key));
    }
  }
}

TableDefinition::Kind kind_of(const std::string& table_type, const std::string& engine) {
  using enum TableDefinition::Kind;
  if (table_type.ends_with("VIEW")) return view;
  if (engine == "mrg_myisam" || engine == "federated" || engine == "spider" ||
      engine == "connect") {
    return indirect;
  }
  return table_type == "SYSTEM VERSIONED" ? versioned : table;
}

TableDefinition read_definition(TableQuestions questions) {
  const auto found = questions.ask("table_type, engine, table_schema, table_name", "tables");
  if (found.empty()) return {};
  TableDefinition table{kind_of(found[0][0], lower_case(found[0][1])), {found[0][2], found[0][3]}};
  for (const auto& row :
       questions.ask("column_name, column_type, character_set_name, privileges, collation_name",
                     "columns", "order by ordinal_position")) {
    table.columns.push_back({row[0], lower_case(row[1]), row[2], row[4].ends_with("_ci")});
    if (row[3].find("references") == std::string::npos) table.may_hide_cascades = true;
  }
  if (table.columns.empty()) table.may_hide_cascades = true;
  read_cascades(questions, table);
  return table;
}

}  // namespace

TableDefinition read_table(source::MysqlConnection& connection, const TableName& name) {
  try {
    return read_definition({connection, name});
  } catch (const source::Locked&) {
    return {TableDefinition::Kind::locked};
  }
}

std::optional<std::string> read_creation_time(source::MysqlConnection& connection,
                                              const TableName& name) {
  try {
    const auto found = TableQuestions(connection, name).ask("create_time", "tables");
    return found.empty() ? std::nullopt : std::optional(found[0][0]);
  } catch (const source::Locked&) {
    return std::nullopt;
  }
}

}  // namespace leasehold::follow::mysql
