#include "source/mysql_database.h"

#include <map>

#include "source/mysql_statement.h"

namespace leasehold::source {
namespace {

// Each statement commits by itself, so no lock is held while this process is stalled.
class Mysql final : public Database {
 public:
  Mysql(std::string url, Options options) : url_(std::move(url)), options_(std::move(options)) {
    connect();
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    try {
      if (!connection_) connect();
      return prepare(sql).execute(parameters);
    } catch (const Unavailable&) {
      statements_.clear();
      connection_.reset();
      throw;
    } catch (const BadValue&) {
      throw;
    } catch (const Error&) {  // Such as a change to its table.
      statements_.erase(sql);
      throw;
    }
  }

 private:
  void connect() {
    MysqlConnection::Setup setup{.timeout = options_.timeout};
    if (!options_.charset.empty()) setup.charset = options_.charset;
    MysqlConnection connection(url_, setup);
    const std::string milliseconds = std::to_string(options_.timeout.count());
    connection.query("set session autocommit = 1, " +
                     (connection.is_mariadb() ? "max_statement_time = " + milliseconds + " / 1000"
                                              : "max_execution_time = " + milliseconds));
    if (options_.access == Access::read_only) {
      // A serializable reader would lock rows, and an uncommitted one see what never was.
      connection.query("set session transaction isolation level read committed, read only");
      connection.query("set session lock_wait_timeout = 1");  // MySQL's shortest, in seconds.
    }
    connection_.emplace(std::move(connection));
  }

  MysqlStatement& prepare(const std::string& sql) {
    constexpr std::size_t kMaxStatements = 64;  // The server has one allowance for all its clients.
    if (!statements_.contains(sql) && statements_.size() == kMaxStatements) statements_.clear();
    MysqlStatement& statement = statements_.try_emplace(sql, *connection_, sql).first->second;
    // A read-only transaction would still allow SET, LOCK and SELECT INTO OUTFILE.
    if (options_.access == Access::read_only && !statement.returns_rows()) {
      throw Error(redact(url_) + ": only a query that returns rows may run read-only");
    }
    return statement;
  }

  std::string url_;
  Options options_;
  std::optional<MysqlConnection> connection_;
  std::map<std::string, MysqlStatement> statements_;
};

}  // namespace

std::unique_ptr<Database> open_mysql(const std::string& url, const Options& options) {
  return std::make_unique<Mysql>(url, options);
}

}  // namespace leasehold::source
