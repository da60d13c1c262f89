#include "follow/mysql/coverage.h"

#include <algorithm>
#include <utility>

#include "base/parse.h"
#include "follow/mysql/charset.h"

namespace leasehold::follow::mysql {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string_view base_type(const ColumnDefinition& column) {
  return std::string_view(column.type).substr(0, column.type.find_first_of("( "));
}

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

// `decimal(6,2)` is seven wide, with its point.
std::size_t display_width(std::string_view type) {
  const std::string_view digits = type.substr(type.find('(') + 1);
  const std::size_t width =
      parse_number<std::size_t>(digits.substr(0, digits.find_first_of(",)"))).value_or(0);
  return width + (has(type, ",") && !has(type, ",0)") ? 1 : 0);
}

Format format_of(const ColumnDefinition& column) {
  using Kind = Format::Kind;
  const std::string_view type = base_type(column);
  if (type == "enum" || type == "set") return {.charset = column.charset};
  if (type == "decimal" || is_one_of(type, {"tinyint", "smallint", "mediumint", "int", "bigint"})) {
    return {.is_unsigned = has(column.type, "unsigned"),
            .zerofill = has(column.type, "zerofill") ? display_width(column.type) : 0};
  }
  if (type == "uuid") return {Kind::uuid};
  if (type == "inet4") return {Kind::inet4};
  if (type == "inet6") return {Kind::inet6};
  const bool is_plain = type.ends_with("char") || type.ends_with("binary") ||
                        type.ends_with("text") || type.ends_with("blob") ||
                        is_one_of(type, {"bit", "year", "date", "time", "datetime", "timestamp"});
  if (!is_plain || has(column.type, "compressed") || column.type == "year(2)") {
    return {Kind::unspellable};
  }
  return {.charset = column.charset};
}

class Planner {
 public:
  Planner(std::span<const Rule> rules, const Schema& schema, const Surroundings& surroundings)
      : rules_(rules), schema_(schema), surroundings_(surroundings) {
    coverage_.folds_case = surroundings.folds_case;
  }

  Coverage plan(std::span<const TableName> tables) {
    for (const auto& [name, table] : schema_) check_table(name, table);
    for (std::size_t rule = 0; rule < tables.size(); ++rule) {
      add_key(rule, tables[rule]);
      add_cascades(rule, tables[rule]);
    }
    for (const auto& [name, watch] : coverage_.tables) describe_cascades(name, watch);
    return std::move(coverage_);
  }

 private:
  void add_fault(const std::string& fault) {
    if (std::ranges::count(coverage_.faults, fault) == 0) coverage_.faults.push_back(fault);
  }

  void add_cost(const RuleSet& rules, const std::string& when) {
    coverage_.costs.push_back("invalidate every key under " + prefix_list(rules_, rules) + " " +
                              when);
  }

  [[nodiscard]] std::string referrer_of(const TableName& parent) const {
    for (const auto& [name, table] : schema_) {
      if (std::ranges::count(table.cascades, parent, &Cascade::parent) == 0) continue;
      return ", which a foreign key of " + name.text() + " refers to,";
    }
    return {};
  }

  void check_table(const TableName& name, const TableDefinition& table) {
    const std::string grant =
        "GRANT REFERENCES ON `" + name.schema + "`.* TO " + surroundings_.account;
    using Kind = TableDefinition::Kind;
    if (table.kind == Kind::missing) {
      add_fault("the table " + name.text() + referrer_of(name) +
                " does not exist, or it is hidden until: " + grant);
    } else if (table.kind == Kind::locked) {
      coverage_.costs.push_back("check " + name.text() + " later, since it is locked");
    } else if (table.kind == Kind::view || table.kind == Kind::indirect) {
      add_fault(name.text() +
                (table.kind == Kind::view ? " is a view" : " has no rows of its own") +
                ": name the tables under it");
    } else if (table.name.folded(surroundings_.folds_case) != name) {
      add_fault("the log spells " + name.text() + " otherwise: write " + table.name.text());
    } else if (table.may_hide_cascades) {
      add_fault("the foreign keys of " + name.schema + " are hidden until: " + grant);
    }
    for (const ColumnDefinition& column : table.columns) {
      if (!column.type.ends_with("/* mariadb-5.3 */")) continue;
      add_fault(name.text() + " has times in an old format, which the log does not describe: " +
                "rebuild it with ALTER TABLE ... FORCE");
    }
    coverage_.tables[name].logs_deletes_as_updates = table.kind == TableDefinition::Kind::versioned;
  }

  void add_key(std::size_t rule, const TableName& name) {
    Watch::Key key{rule};
    for (const std::string& part : rules_[rule].key.names()) {
      key.formats.push_back(format_of_part(rule, name, part));
    }
    coverage_.tables[name].keys.push_back(std::move(key));
  }

  Format format_of_part(std::size_t rule, const TableName& name, const std::string& part) {
    const std::vector<ColumnDefinition>& columns = schema_.at(name).columns;
    const auto column = std::ranges::find_if(
        columns, [&](const auto& each) { return equal_ignoring_case(each.name, part); });
    if (column == columns.end()) {
      if (!columns.empty()) add_fault(name.text() + " has no column " + part);
      return {Format::Kind::unspellable};
    }
    const std::string subject = name.text() + "." + column->name;
    Format format = format_of(*column);
    if (format.kind == Format::Kind::unspellable) {
      add_fault(subject + " cannot be part of a key, since it is " + column->type);
    } else if (base_type(*column) == "timestamp" && !surroundings_.is_utc) {
      add_cost({rule}, "at each change, since " + subject +
                           " is a TIMESTAMP and the server's time_zone is not UTC");
      format.kind = Format::Kind::unspellable;
    } else if (!is_convertible(format.charset)) {
      add_cost({rule}, "when " + subject + " is not ASCII, since it is in " + format.charset);
    }
    if (column->ignores_case && base_type(*column) != "enum") {
      coverage_.costs.push_back("invalidate " + rules_[rule].key.text() + " only as " + subject +
                                " is stored, though a query also finds it in another letter case");
    }
    return format;
  }

  // Works upwards from the rule's table, where any change matters. Of a table further up, only a
  // delete or a change to certain columns does.
  void add_cascades(std::size_t rule, const TableName& name) {
    using Change = std::pair<TableName, std::string>;  // To a column, or with none a delete.
    std::set<Change> harmful;
    const auto matters = [&](const TableName& table, const std::vector<std::string>& columns) {
      return table == name || std::ranges::any_of(columns, [&](const std::string& column) {
               return harmful.contains({table, column});
             });
    };
    for (std::size_t known = SIZE_MAX; std::exchange(known, harmful.size()) != harmful.size();) {
      for (const auto& [child, table] : schema_) {
        for (const Cascade& cascade : table.cascades) {
          const bool update_matters = matters(child, cascade.columns);
          if (cascade.on_delete == Cascade::OnDelete::erase
                  ? matters(child, {""})
                  : cascade.on_delete == Cascade::OnDelete::update && update_matters) {
            harmful.insert({cascade.parent, ""});
          }
          if (!cascade.on_update || !update_matters) continue;
          for (const std::string& column : cascade.parent_columns) {
            harmful.insert({cascade.parent, column});
          }
        }
      }
    }
    for (const auto& [table, column] : harmful) {
      Watch& watch = coverage_.tables[table];
      (column.empty() ? watch.on_delete : watch.on_update[column]).insert(rule);
    }
  }

  void describe_cascades(const TableName& name, const Watch& watch) {
    const std::string reason = ", since the log does not show what cascades";
    if (!watch.on_delete.empty()) {
      add_cost(watch.on_delete, "when a row of " + name.text() + " is deleted" +
                                    (watch.logs_deletes_as_updates ? " or updated" : "") + reason);
    }
    for (const auto& [column, rules] : watch.on_update) {
      std::string when = "when " + name.text() + ".";
      add_cost(rules, when.append(column).append(" changes").append(reason));
    }
  }

  std::span<const Rule> rules_;
  const Schema& schema_;
  const Surroundings& surroundings_;
  Coverage coverage_;
};

// Each cascade into the table or one above it, with the table that it changes.
std::map<TableName, std::vector<Cascade>> ancestry(const Schema& schema, const TableName& name) {
  std::map<TableName, std::vector<Cascade>> found;
  for (std::vector<TableName> next{name}; !next.empty();) {
    const TableName table = std::move(next.back());
    next.pop_back();
    const std::vector<Cascade>& cascades = schema.at(table).cascades;
    if (!found.try_emplace(table, cascades).second) continue;
    for (const Cascade& cascade : cascades) next.push_back(cascade.parent);
  }
  return found;
}

}  // namespace

RuleSet Watch::own_rules() const {
  RuleSet rules;
  for (const Key& key : keys) rules.insert(key.rule);
  return rules;
}

RuleSet Watch::cascade_rules() const {
  RuleSet rules = on_delete;
  for (const auto& [column, reached] : on_update) rules.insert(reached.begin(), reached.end());
  return rules;
}

Coverage cover(std::span<const Rule> rules, std::span<const TableName> tables, const Schema& schema,
               const Surroundings& surroundings) {
  return Planner(rules, schema, surroundings).plan(tables);
}

RuleSet altered_rules(std::span<const TableName> tables, const Schema& before,
                      const Schema& after) {
  RuleSet rules;
  for (std::size_t rule = 0; rule < tables.size(); ++rule) {
    const TableName& name = tables[rule];
    if (before.at(name) != after.at(name) || ancestry(before, name) != ancestry(after, name)) {
      rules.insert(rule);
    }
  }
  return rules;
}

}  // namespace leasehold::follow::mysql
