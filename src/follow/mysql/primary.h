#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "follow/mysql/coverage.h"
#include "follow/mysql/position.h"
#include "source/mysql_connection.h"

namespace leasehold::follow::mysql {

// Tells one run of one server from every other.
[[nodiscard]] std::string identify(source::MysqlConnection& connection);

struct LogEnd {
  LogPosition position;
  bool is_filtered = false;  // By binlog-do-db or binlog-ignore-db.
};

// The server's global settings that matter here. One that it lacks is empty.
class Variables {
 public:
  explicit Variables(const source::Rows& rows);

  [[nodiscard]] std::string operator[](const std::string& name) const;
  [[nodiscard]] bool is_on(const std::string& name) const;

 private:
  std::map<std::string, std::string> values_;
};

// The follower's questions to the source, none of which changes or locks anything. It never
// reconnects, so all its answers are one server's. Every call may throw source::Error.
class Primary {
 public:
  explicit Primary(const std::string& url);

  [[nodiscard]] bool is_mariadb() const { return connection_.is_mariadb(); }
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] const std::string& account() const { return account_; }

  [[nodiscard]] Variables variables();
  [[nodiscard]] bool applies_replication();

  // It may lie beyond commits that are not yet visible. Without a log it has no file.
  [[nodiscard]] LogEnd log_end();
  [[nodiscard]] std::uint64_t bytes_between(const LogPosition& from, const LogPosition& to);

  // What every snapshot from now on sees. MariaDB's may run ahead: see CommitGroups, and these two.
  [[nodiscard]] Cursor visible();

  // MariaDB's XA transactions that are prepared, or whose commit is not yet visible. On MySQL,
  // where visible() covers them, none.
  [[nodiscard]] std::set<std::string> unfinished_xa();

  // Whether MariaDB is holding a commit for a semi-synchronous replica. On MySQL, never.
  [[nodiscard]] bool commits_await_replica();

  [[nodiscard]] TableDefinition table(const TableName& name, const Variables& variables);
  [[nodiscard]] std::optional<std::string> creation_time(const TableName& name);

 private:
  source::MysqlConnection connection_;
  std::string identity_;
  std::string account_;
};

}  // namespace leasehold::follow::mysql
