#include "source/sqlite.h"

#include <sqlite3.h>

#include "base/parse.h"

namespace leasehold::source {
namespace {

struct SqliteDeleter {
  void operator()(sqlite3* connection) const { sqlite3_close(connection); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using SqliteStatement = std::unique_ptr<sqlite3_stmt, SqliteDeleter>;

Cell read_cell(sqlite3_stmt& statement, int column) {
  if (sqlite3_column_type(&statement, column) == SQLITE_NULL) return std::nullopt;
  const void* const bytes = sqlite3_column_blob(&statement, column);
  if (!bytes) return "";
  return std::string(static_cast<const char*>(bytes), sqlite3_column_bytes(&statement, column));
}

class Sqlite final : public Database {
 public:
  Sqlite(const std::string& path, const Options& options)
      : name_("sqlite:" + path), timeout_(options.timeout) {
    if (path.empty()) throw Error("the source names no file: write sqlite:PATH");
    const int mode = options.access == Access::read_only
                         ? SQLITE_OPEN_READONLY
                         : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &opened, mode, nullptr);
    connection_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, static_cast<int>(timeout_.count()));
    constexpr int kStepsBetweenChecks = 10'000;
    sqlite3_progress_handler(opened, kStepsBetweenChecks, &Sqlite::is_late, this);
    // Opening reads nothing, so a file that is no database would pass unnoticed.
    query("pragma schema_version", {});
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    deadline_ = std::chrono::steady_clock::now() + timeout_;
    const char* rest = sql.c_str();
    const SqliteStatement statement = prepare(rest);
    if (!statement || prepare(rest)) throw Error(name_ + ": expected exactly one statement");
    bind(*statement, parameters);

    Rows rows;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
        row.push_back(read_cell(*statement, column));
      }
    }
    check(status);
    return rows;
  }

 private:
  static int is_late(void* self) {
    return std::chrono::steady_clock::now() > static_cast<Sqlite*>(self)->deadline_ ? 1 : 0;
  }

  // Compiles the first statement of `sql`, if it has one, and moves `sql` past it.
  SqliteStatement prepare(const char*& sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, &sql));
    return SqliteStatement{statement};
  }

  // SQLite numbers `$2` by where it first appears, so the number is read from its name.
  void bind(sqlite3_stmt& statement, const std::vector<std::string>& parameters) {
    for (int slot = 1; slot <= sqlite3_bind_parameter_count(&statement); ++slot) {
      const char* const name = sqlite3_bind_parameter_name(&statement, slot);
      const std::size_t number = name ? parse_number<std::size_t>(name + 1).value_or(0) : slot;
      if (number == 0 || number > parameters.size()) {
        throw Error(name_ + ": no value for the parameter " + (name ? name : "?"));
      }
      const std::string& value = parameters[number - 1];
      check(sqlite3_bind_text64(&statement, slot, value.data(), value.size(), SQLITE_STATIC,
                                SQLITE_UTF8));
    }
  }

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    if (status == SQLITE_INTERRUPT) {
      throw Unavailable(name_ + ": no answer within " + std::to_string(timeout_.count()) + " ms");
    }
    const std::string message = name_ + ": " + sqlite3_errmsg(connection_.get());
    if (status == SQLITE_BUSY || status == SQLITE_CANTOPEN) throw Unavailable(message);
    throw Error(message);
  }

  std::string name_;
  Duration timeout_;
  std::chrono::steady_clock::time_point deadline_;
  std::unique_ptr<sqlite3, SqliteDeleter> connection_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path, const Options& options) {
  return std::make_unique<Sqlite>(path, options);
}

}  // namespace leasehold::source
