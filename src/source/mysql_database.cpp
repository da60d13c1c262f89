#include "source/mysql_database.h"

#include <mysql.h>
#include <mysqld_error.h>

#include <algorithm>
#include <map>

#include "base/parse.h"
#include "source/mysql_connection.h"
#include "source/placeholders.h"

namespace leasehold::source {
namespace {

// A statement that the server has prepared. The connection must outlive it.
class Prepared {
 public:
  Prepared(MysqlConnection& connection, const std::string& sql)
      : connection_(connection), handle_(mysql_stmt_init(connection.handle()), mysql_stmt_close) {
    if (!handle_) throw std::bad_alloc();
    unsigned status = 0;
    mariadb_get_infov(connection.handle(), MARIADB_CONNECTION_SERVER_STATUS, &status);
    Placeholders text =
        with_question_marks(sql, (status & SERVER_STATUS_NO_BACKSLASH_ESCAPES) == 0);
    order_ = std::move(text.parameters);
    check(mysql_stmt_prepare(handle_.get(), text.sql.data(), text.sql.size()));
    if (mysql_stmt_param_count(handle_.get()) != order_.size()) {
      throw Error("the server counts the statement's parameters differently");
    }
  }

  [[nodiscard]] bool returns_rows() const { return mysql_stmt_field_count(handle_.get()) > 0; }

  Rows execute(const std::vector<std::string>& parameters) {
    std::vector<MYSQL_BIND> bound(order_.size());
    for (std::size_t mark = 0; mark < order_.size(); ++mark) {
      if (order_[mark] >= parameters.size()) {
        throw Error("there is no value for $" + std::to_string(order_[mark] + 1));
      }
      const std::string& parameter = parameters[order_[mark]];
      bound[mark].buffer_type = MYSQL_TYPE_STRING;
      bound[mark].buffer = const_cast<char*>(parameter.data());
      bound[mark].buffer_length = parameter.size();
    }
    if (!bound.empty()) check(mysql_stmt_bind_param(handle_.get(), bound.data()));
    check(mysql_stmt_execute(handle_.get()));
    return returns_rows() ? fetch() : Rows{};
  }

 private:
  Rows fetch() {
    constexpr std::size_t kUsualBytes = 512;  // Holds any number, which the library spells itself.
    const unsigned count = mysql_stmt_field_count(handle_.get());
    std::vector<MYSQL_BIND> columns(count);
    std::string buffers(count * kUsualBytes, '\0');
    std::vector<unsigned long> lengths(count);
    std::vector<my_bool> nulls(count);
    for (unsigned column = 0; column < count; ++column) {
      columns[column].buffer_type = MYSQL_TYPE_STRING;
      columns[column].buffer = &buffers[column * kUsualBytes];
      columns[column].buffer_length = kUsualBytes;
      columns[column].length = &lengths[column];
      columns[column].is_null = &nulls[column];
    }
    check(mysql_stmt_bind_result(handle_.get(), columns.data()));
    check(mysql_stmt_store_result(handle_.get()));

    Rows rows;
    for (int status = 0; (status = mysql_stmt_fetch(handle_.get())) != MYSQL_NO_DATA;) {
      if (status != MYSQL_DATA_TRUNCATED) check(status);
      Row& row = rows.emplace_back(count);
      for (unsigned column = 0; column < count; ++column) {
        if (nulls[column] != 0) continue;
        row[column] = lengths[column] <= kUsualBytes
                          ? buffers.substr(column * kUsualBytes, lengths[column])
                          : fetch_long(column, lengths[column]);
      }
    }
    mysql_stmt_free_result(handle_.get());
    return rows;
  }

  std::string fetch_long(unsigned column, std::size_t length) {
    std::string value(length, '\0');
    MYSQL_BIND whole{};
    whole.buffer_type = MYSQL_TYPE_STRING;
    whole.buffer = value.data();
    whole.buffer_length = length;
    check(mysql_stmt_fetch_column(handle_.get(), &whole, column, 0));
    return value;
  }

  void check(int status) const {
    if (status != 0) {
      connection_.fail(mysql_stmt_errno(handle_.get()), mysql_stmt_error(handle_.get()));
    }
  }

  MysqlConnection& connection_;
  std::unique_ptr<MYSQL_STMT, my_bool (*)(MYSQL_STMT*)> handle_;
  std::vector<std::size_t> order_;
};

// Each statement commits by itself, so no lock is held while this process is stalled.
class Mysql final : public Database {
 public:
  Mysql(std::string url, Options options) : url_(std::move(url)), options_(std::move(options)) {
    connect();
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    try {
      if (!connection_) connect();
      Rows rows = prepare(sql).execute(parameters);
      if (mysql_warning_count(connection_->handle()) > 0) refuse_coercion(parameters);
      return rows;
    } catch (const Unavailable&) {
      statements_.clear();
      connection_.reset();
      throw;
    } catch (const Error&) {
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

  Prepared& prepare(const std::string& sql) {
    constexpr std::size_t kMaxStatements = 64;  // The server has one allowance for all its clients.
    if (!statements_.contains(sql) && statements_.size() == kMaxStatements) statements_.clear();
    Prepared& statement = statements_.try_emplace(sql, *connection_, sql).first->second;
    // A read-only transaction would still allow SET, LOCK and SELECT INTO OUTFILE.
    if (options_.access == Access::read_only && !statement.returns_rows()) {
      throw Error(redact(url_) + ": only a query that returns rows may run read-only");
    }
    return statement;
  }

  // MySQL reads `7:avatar` as the number 7, and only warns.
  void refuse_coercion(const std::vector<std::string>& parameters) {
    constexpr std::size_t kQuotedBytes = 24;  // A warning quotes at least this much of a value.
    for (const Row& warning : connection_->query("show warnings")) {
      const auto code = parse_number<unsigned>(warning.at(1).value_or(""));
      if (code != unsigned{ER_TRUNCATED_WRONG_VALUE} && code != unsigned{ER_WRONG_VALUE}) continue;
      const std::string message = warning.at(2).value_or("");
      if (std::ranges::any_of(parameters, [&](const std::string& parameter) {
            return is_quoted_in(message, parameter.substr(0, kQuotedBytes),
                                parameter.size() <= kQuotedBytes);
          })) {
        throw BadParameter(redact(url_) + ": " + one_line(message));
      }
    }
  }

  // A warning escapes what is not printable ASCII, so only the text before that can be compared.
  static bool is_quoted_in(const std::string& message, const std::string& value, bool is_whole) {
    const auto plain =
        std::ranges::find_if(value, [](unsigned char byte) { return byte < ' ' || byte > '~'; });
    const bool is_closed = is_whole && plain == value.end();
    return message.find("'" + std::string(value.begin(), plain) + (is_closed ? "'" : "")) !=
           message.npos;
  }

  std::string url_;
  Options options_;
  std::optional<MysqlConnection> connection_;
  std::map<std::string, Prepared> statements_;
};

}  // namespace

std::unique_ptr<Database> open_mysql(const std::string& url, const Options& options) {
  return std::make_unique<Mysql>(url, options);
}

}  // namespace leasehold::source
