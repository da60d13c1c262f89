#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "source/mysql_connection.h"
#include "source/placeholders.h"

struct st_mysql_stmt;

namespace leasehold::source {

// A statement that the server has prepared. Every call may throw Error.
class MysqlStatement {
 public:
  // The connection must outlive this.
  MysqlStatement(MysqlConnection& connection, const std::string& sql);

  [[nodiscard]] bool returns_rows() const;

  // The server reads `7:avatar` as the number 7, and `count` as 0. This throws BadParameter
  // instead.
  Rows execute(const std::vector<std::string>& parameters);

 private:
  using Handle = std::unique_ptr<st_mysql_stmt, char (*)(st_mysql_stmt*)>;

  enum class Wants { anything, number, integer };

  [[nodiscard]] Handle new_handle() const;
  [[nodiscard]] Wants ask_mariadb(std::size_t placeholder) const;
  [[nodiscard]] Wants ask_mysql(std::size_t placeholder) const;
  void require_suitable(const std::vector<std::string>& parameters) const;
  Rows fetch();
  std::string fetch_long(unsigned column, std::size_t length);
  void check(int status) const;

  MysqlConnection& connection_;
  Placeholders placeholders_;
  Handle handle_;
  std::vector<Wants> wants_;  // For each placeholder.
};

}  // namespace leasehold::source
