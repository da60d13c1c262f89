#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "source/database.h"
#include "source/mysql_url.h"

struct st_mysql;

namespace leasehold::source {

// One session with MySQL or MariaDB, which never reconnects. For one thread at a time.
// Every call may throw Error.
class MysqlConnection {
 public:
  struct Setup {
    Duration timeout = Options{}.timeout;  // For connecting, and for each silence of the server.
    bool enters_database = true;           // The URL's, which takes a privilege on it.
    std::string charset = "utf8mb4";
  };

  MysqlConnection(const std::string& url, const Setup& setup);

  // Runs one statement of our own, and returns its rows as text.
  Rows query(const std::string& sql);

  // The last statement's, each with its code.
  [[nodiscard]] std::vector<std::pair<unsigned, std::string>> warnings();

  // A string literal that is safe in any sql_mode, and compares as the column beside it does.
  [[nodiscard]] std::string quote(std::string_view text);

  [[nodiscard]] bool is_mariadb() const;
  [[nodiscard]] unsigned long version() const;  // 80402 for 8.4.2.

  // Throws the last error as the kind of Error that it is.
  [[noreturn]] void fail() const;
  [[noreturn]] void fail(unsigned code, std::string_view cause) const;

  [[nodiscard]] const std::string& name() const { return name_; }  // The URL, redacted.

  // For what this class cannot do.
  [[nodiscard]] st_mysql* handle() const { return handle_.get(); }

 private:
  void configure(const MysqlUrl& url, const Setup& setup);

  std::string name_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
};

}  // namespace leasehold::source
