#include "follow/mysql/inspection.h"

namespace leasehold::follow::mysql {
namespace {

void check_row_logging(const Primary& primary, ServerReport& report) {
  const auto require = [&](const std::string& name, const std::string& wanted) {
    const std::string value = report.variables[name];
    if (value == wanted) return;
    if (value.empty()) {
      report.faults.push_back("the server has no " + name + ": it takes MySQL 8.0 or MariaDB 10.5");
      return;
    }
    const std::string assignment = name + " = " + wanted;
    report.faults.push_back(name + " is " + value + ": " +
                            (primary.is_mariadb()
                                 ? "SET GLOBAL " + assignment + ", and put that in the option file"
                                 : "SET PERSIST " + assignment));
  };
  require("binlog_format", "ROW");
  require("binlog_row_image", "FULL");
  require("binlog_row_metadata", "FULL");
}

// Returns whether there is a log that the follower can read, and prove visible.
bool check_log(const Primary& primary, ServerReport& report) {
  const Variables& variables = report.variables;
  const std::size_t earlier = report.faults.size();
  if (!variables.is_on("log_bin")) {
    report.faults.emplace_back(
        "log_bin is OFF: restart the server with log-bin in its option file");
  }
  if (!variables["binlog_storage_engine"].empty()) {
    report.faults.emplace_back("binlog_storage_engine is set: restart the server without it");
  }
  if (!primary.is_mariadb() && variables["gtid_mode"] != "ON") {
    report.faults.push_back("gtid_mode is " + variables["gtid_mode"] +
                            ": set enforce_gtid_consistency = ON, then raise gtid_mode to ON");
  }
  return report.faults.size() == earlier;
}

void check_role(Primary& primary, ServerReport& report) {
  const Variables& variables = report.variables;
  if (variables.is_on("read_only")) {
    report.faults.emplace_back("read_only is ON, as on a replica: give the primary as --source");
  }
  if (!variables.is_on("log_slave_updates") && !variables.is_on("log_replica_updates") &&
      (variables.is_on("wsrep_on") || primary.applies_replication())) {
    report.faults.emplace_back(
        "the server applies another's changes without logging them: give the primary as --source, "
        "or restart this one with log_slave_updates");
  }
}

}  // namespace

ServerReport inspect_server(Primary& primary) {
  ServerReport report{primary.variables()};
  const bool has_log = check_log(primary, report);
  check_row_logging(primary, report);
  try {
    check_role(primary, report);
    LogEnd end = primary.log_end();
    if (has_log) report.log_end = std::move(end.position);
    if (end.is_filtered) {
      report.faults.emplace_back(
          "binlog-do-db or binlog-ignore-db hides changes from the log: restart the server "
          "without");
    }
  } catch (const source::Forbidden&) {
    report.faults.push_back(missing_grant(primary, "REPLICATION CLIENT"));
  }
  return report;
}

Surroundings surroundings_of(const Primary& primary, const Variables& variables) {
  const std::string zone =
      variables[variables["time_zone"] == "SYSTEM" ? "system_time_zone" : "time_zone"];
  return {primary.account(), variables.is_on("lower_case_table_names"),
          zone == "+00:00" || zone == "UTC" || zone == "Etc/UTC"};
}

TablesReport inspect_tables(Primary& primary, const Variables& variables,
                            std::span<const TableName> tables, const Schema& former) {
  TablesReport report{.surroundings = surroundings_of(primary, variables)};
  for (const TableName& name : tables) {
    report.of_rules.push_back(name.folded(report.surroundings.folds_case));
  }
  for (std::vector<TableName> unread = report.of_rules; !unread.empty();) {
    const TableName name = std::move(unread.back());
    unread.pop_back();
    if (report.schema.contains(name)) continue;
    TableDefinition& table = report.schema[name] = primary.table(name, variables);
    if (table.kind == TableDefinition::Kind::locked) {
      report.locked.insert(name);
      if (former.contains(name)) table = former.at(name);
    }
    for (const Cascade& cascade : table.cascades) unread.push_back(cascade.parent);
  }
  return report;
}

std::string missing_grant(const Primary& primary, const std::string& privilege) {
  return "the user lacks a privilege: GRANT " + privilege + " ON *.* TO " + primary.account();
}

}  // namespace leasehold::follow::mysql
