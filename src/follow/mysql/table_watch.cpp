#include "follow/mysql/table_watch.h"

#include <algorithm>
#include <map>

namespace leasehold::follow::mysql {

TableWatch::Reading TableWatch::read(Primary& primary, const Variables& variables) {
  TablesReport report = inspect_tables(primary, variables, tables_, known_.schema);
  note_creations(primary, {report.of_rules.begin(), report.of_rules.end()});
  Reading reading{cover(rules_, report.of_rules, report.schema, report.surroundings)};
  if (!known_.schema.empty()) {
    reading.altered = altered_rules(report.of_rules, known_.schema, report.schema);
  }
  known_ = std::move(report);
  is_stale_ = false;
  return reading;
}

void TableWatch::look_at(const TableName& name, Primary& primary, const Variables& variables) {
  const TableDefinition table = primary.table(name, variables);
  if (table.kind == TableDefinition::Kind::locked) return;
  known_.locked.erase(name);
  if (table != known_.schema.at(name)) is_stale_ = true;
  if (std::ranges::count(known_.of_rules, name) > 0) note_creations(primary, {name});
}

void TableWatch::look_at_locked(Primary& primary, const Variables& variables) {
  for (const TableName& name : std::set(known_.locked)) look_at(name, primary, variables);
}

RuleSet TableWatch::look(Primary& primary, const Variables& variables, std::uint64_t log_read) {
  if (known_.schema.empty()) return {};
  const auto turn = static_cast<std::ptrdiff_t>(turn_++ % known_.schema.size());
  look_at(std::next(known_.schema.begin(), turn)->first, primary, variables);
  look_at_locked(primary, variables);
  if (surroundings_of(primary, variables) != known_.surroundings) is_stale_ = true;

  RuleSet rebuilt;
  for (const TableName& name : rebuilds_.take_unexplained(log_read)) {
    for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
      if (known_.of_rules[rule] == name) rebuilt.insert(rule);
    }
  }
  return rebuilt;
}

void TableWatch::note_creations(Primary& primary, const std::set<TableName>& tables) {
  std::map<TableName, std::string> times;
  for (const TableName& table : tables) {
    if (const auto created = primary.creation_time(table)) times[table] = *created;
  }
  if (times.empty()) return;
  const std::uint64_t log_end = primary.log_end().position.rank();
  for (const auto& [table, created] : times) rebuilds_.observe(table, created, log_end);
}

}  // namespace leasehold::follow::mysql
