#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/clock.h"

namespace leasehold::source {

// Its message is one line, names the source and the cause, and never holds a password.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The source could not be reached or did not answer in time. Trying again may succeed.
class Unavailable : public Error {
 public:
  using Error::Error;
};

// The role lacks a privilege.
class Forbidden : public Error {
 public:
  using Error::Error;
};

// Another session holds a lock that the statement needs, and it did not wait.
class Locked : public Error {
 public:
  using Error::Error;
};

// A value did not suit an operation or an encoding.
class BadValue : public Error {
 public:
  using Error::Error;
};

// A parameter did not spell a value of its type, as when `abc` is bound to an integer.
class BadParameter : public BadValue {
 public:
  using BadValue::BadValue;
};

using Cell = std::optional<std::string>;  // Empty for NULL. A blob or bytea is its raw bytes.
using Row = std::vector<Cell>;
using Rows = std::vector<Row>;

enum class Access { read_only, read_write };

struct Options {
  Access access = Access::read_only;            // Only read_write creates a missing SQLite file.
  Duration timeout = std::chrono::seconds{10};  // For connecting, and for each statement.
  // PostgreSQL's, by name. They hold for each transaction, never for the session: behind a pooler,
  // the next client to use that would inherit them.
  std::map<std::string, std::string> settings;
  std::string charset;  // MySQL's, for statements and results. Empty for UTF-8.
};

// The value of lock_timeout with which a statement throws Locked instead of queueing.
inline constexpr const char* kNoLockWait = "1ms";

// One connection to an SQL source, for one thread at a time.
class Database {
 public:
  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  // Runs one statement in a transaction of its own, with `parameters` bound, as text, to $1, $2
  // and so on. Throws Error. After Unavailable the next call connects again.
  virtual Rows query(const std::string& sql, const std::vector<std::string>& parameters) = 0;
  Rows query(const std::string& sql) { return query(sql, {}); }
};

enum class Engine { postgresql, mysql, sqlite };

// `postgresql://...` or `postgres://...` as libpq reads them; `mysql://...`, `mariadb://...` or
// Rails' `mysql2://...`; `sqlite:PATH` or `sqlite://PATH`. Throws Error for anything else.
[[nodiscard]] Engine engine_of(std::string_view url);

// Connects, or throws Error.
[[nodiscard]] std::unique_ptr<Database> open(const std::string& url, const Options& options = {});

// The URL without its password and parameters, for messages and reports.
[[nodiscard]] std::string redact(std::string_view url);

// Throws Error if a password in the URL may have a bare '@' or '/'. Its pieces would be taken
// for a host or a port, which messages quote.
void require_unambiguous(std::string_view url);

// A server's message, with each run of white space as one space.
[[nodiscard]] std::string one_line(std::string_view message);

}  // namespace leasehold::source
