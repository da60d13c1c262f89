#include "follow/mysql/primary.h"

#include <algorithm>

#include "base/parse.h"
#include "follow/mysql/bytes.h"
#include "follow/mysql/catalogue.h"

namespace leasehold::follow::mysql {
namespace {

template <class Number = std::uint64_t>
Number number_in(const source::Cell& cell) {
  return parse_number<Number>(cell.value_or("")).value_or(0);
}

source::MysqlConnection connect_for_questions(const std::string& url) {
  source::MysqlConnection connection(url, {.enters_database = false});
  // An open transaction would hold MariaDB's visible position still.
  connection.query(
      "set session autocommit = 1, sql_select_limit = 18446744073709551615, time_zone = '+00:00'");
  // Its catalogue would wait for a table that a migration holds, and every other table with it.
  if (connection.is_mariadb()) connection.query("set session lock_wait_timeout = 0");
  return connection;
}

std::string account_of(source::MysqlConnection& connection) {
  const std::string user = connection.query("select current_user()").at(0).at(0).value_or("");
  const std::size_t at = user.rfind('@');
  return connection.quote(user.substr(0, at)) + "@" + connection.quote(user.substr(at + 1));
}

}  // namespace

// Both times count from the statement's start, so their difference is always the same second.
std::string identify(source::MysqlConnection& connection) {
  const std::string schema = connection.is_mariadb() ? "information_schema" : "performance_schema";
  const source::Rows rows = connection.query(
      "select concat_ws(' ', @@hostname, @@port, @@global.server_id, unix_timestamp() - "
      "variable_value) from " +
      schema + ".global_status where variable_name = 'Uptime' limit 1");
  if (rows.empty()) throw source::Error("the source does not say when it started");
  return rows.front().at(0).value_or("");
}

Variables::Variables(const source::Rows& rows) {
  for (const source::Row& row : rows) values_[row.at(0).value_or("")] = row.at(1).value_or("");
}

std::string Variables::operator[](const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

bool Variables::is_on(const std::string& name) const {
  const std::string value = (*this)[name];
  return !value.empty() && value != "OFF" && value != "0";
}

Primary::Primary(const std::string& url)
    : connection_(connect_for_questions(url)),
      identity_(identify(connection_)),
      account_(account_of(connection_)) {}

Variables Primary::variables() {
  return Variables(connection_.query(
      "show global variables where variable_name in ('binlog_format', 'binlog_row_image', "
      "'binlog_row_metadata', 'binlog_storage_engine', 'gtid_mode', 'innodb_native_foreign_keys', "
      "'log_bin', 'log_replica_updates', 'log_slave_updates', 'lower_case_table_names', "
      "'read_only', 'system_time_zone', 'time_zone', 'wsrep_on')"));
}

// MariaDB's SHOW REPLICA STATUS would take another privilege.
bool Primary::applies_replication() {
  if (is_mariadb()) {
    return number_in(connection_.query("show status like 'Slaves_running'").at(0).at(1)) > 0;
  }
  return !connection_.query("show replica status").empty();
}

LogEnd Primary::log_end() {
  const source::Rows rows =
      connection_.query(is_mariadb() || connection_.version() < 80200 ? "show master status"
                                                                      : "show binary log status");
  if (rows.empty()) return {};
  const source::Row& status = rows.front();
  return {{status.at(0).value_or(""), number_in(status.at(1))},
          !status.at(2).value_or("").empty() || !status.at(3).value_or("").empty()};
}

std::uint64_t Primary::bytes_between(const LogPosition& from, const LogPosition& to) {
  if (from.file.empty() || from.rank() >= to.rank()) return 0;
  std::uint64_t bytes = to.offset;
  if (from.file != to.file) {
    for (const source::Row& row : connection_.query("show binary logs")) {
      const LogPosition end{row.at(0).value_or(""), number_in(row.at(1))};
      if (end.rank() >= from.rank() && end.file != to.file && end.rank() < to.rank()) {
        bytes += end.offset;
      }
    }
  }
  return bytes - std::min(bytes, from.offset);
}

// The log's own end proves nothing, nor do MariaDB's GTID positions.
Cursor Primary::visible() {
  if (!is_mariadb()) {
    return GtidSet::parse(
        connection_.query("select @@global.gtid_executed").at(0).at(0).value_or(""));
  }
  const Variables status(connection_.query("show status like 'binlog_snapshot%'"));
  return LogPosition{status["Binlog_snapshot_file"], number_in(status["Binlog_snapshot_position"])};
}

std::set<std::string> Primary::unfinished_xa() {
  std::set<std::string> xids;
  if (!is_mariadb()) return xids;
  for (const source::Row& row : connection_.query("xa recover")) {
    const std::string both = row.at(3).value_or("");
    Bytes parts(both);
    const std::string_view global = parts.take(number_in(row.at(1)));
    xids.insert(spell_xid(number_in<std::int64_t>(row.at(0)), global, parts.rest()));
  }
  return xids;
}

bool Primary::commits_await_replica() {
  if (!is_mariadb()) return false;
  return Variables(connection_.query("show status like 'Rpl_semi_sync_master_wait_sessions'"))
      .is_on("Rpl_semi_sync_master_wait_sessions");
}

std::optional<std::string> Primary::creation_time(const TableName& name) {
  return read_creation_time(connection_, name);
}

TableDefinition Primary::table(const TableName& name, const Variables& variables) {
  TableDefinition table = read_table(connection_, name);
  // From 9.6 MySQL cascades above the storage engine, where the log sees it.
  if (variables["innodb_native_foreign_keys"] == "OFF") table.cascades.clear();
  for (Cascade& cascade : table.cascades) {
    cascade.parent = cascade.parent.folded(variables.is_on("lower_case_table_names"));
  }
  return table;
}

}  // namespace leasehold::follow::mysql
