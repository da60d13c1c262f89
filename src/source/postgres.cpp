#include "source/postgres.h"

#include <poll.h>

#include <algorithm>
#include <sstream>

namespace leasehold::source {
namespace {

constexpr Oid kByteaType = 17;

std::string one_line(const char* message) {
  std::istringstream words(message);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

// libpq quotes what it cannot parse, and takes the pieces of a password with a bare '@' or '/' for
// a host or a port, which it then quotes too. So such URLs are refused before it sees them.
std::string checked_url(const std::string& url) {
  const std::string rest = url.substr(url.find("://") + 3);
  const std::size_t at = rest.rfind('@');
  if (at != std::string::npos && rest.find(':') < at && rest.find_first_of("@/") != at) {
    throw Error(
        "the source's URL is ambiguous: in a password or parameter, write @ as %40 and / as %2F");
  }
  std::string plain = "postgresql://" + rest;
  char* complaint = nullptr;
  PQconninfoFree(PQconninfoParse(plain.c_str(), &complaint));
  if (const std::unique_ptr<char, PostgresDeleter> owned{complaint}) {
    const std::string cause = one_line(complaint);
    throw Error("the source's URL is malformed: " + cause.substr(0, cause.find(": \"")));
  }
  return plain;
}

Cell read_cell(const PGresult& result, int row, int column) {
  if (PQgetisnull(&result, row, column) != 0) return std::nullopt;
  const char* const text = PQgetvalue(&result, row, column);
  if (PQftype(&result, column) != kByteaType) return text;
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, PostgresDeleter> bytes{
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size)};
  if (!bytes) throw std::bad_alloc();
  return std::string(reinterpret_cast<const char*>(bytes.get()), size);
}

class Postgres final : public Database {
 public:
  Postgres(std::string url, const Options& options) : url_(std::move(url)), options_(options) {
    connect();
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    try {
      if (!connection_) connect();
      return run(sql, parameters);
    } catch (const Unavailable&) {
      connection_.reset();
      throw;
    }
  }

 private:
  void connect() {
    connection_ = connect_postgres(url_, options_.timeout);
    // The server stops working on a statement that we have stopped waiting for.
    run("set statement_timeout = " + std::to_string(options_.timeout.count()), {});
    if (options_.access == Access::read_only) run("set default_transaction_read_only = on", {});
  }

  Rows run(const std::string& sql, const std::vector<std::string>& parameters) {
    std::vector<const char*> values;
    values.reserve(parameters.size());
    for (const std::string& parameter : parameters) {
      if (parameter.find('\0') != std::string::npos) {
        throw BadValue(redact(url_) + ": a parameter holds a NUL byte");
      }
      values.push_back(parameter.c_str());
    }
    if (PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, 0) == 0) {
      throw Unavailable(redact(url_) + ": " + last_error(*connection_));
    }
    const PostgresResult result = await_result(*connection_, url_, options_.timeout);
    check(*result);

    Rows rows(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].push_back(read_cell(*result, row, column));
      }
    }
    return rows;
  }

  void check(const PGresult& result) const {
    const ExecStatusType status = PQresultStatus(&result);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) return;
    const char* const state = PQresultErrorField(&result, PG_DIAG_SQLSTATE);
    const char* const cause = PQresultErrorField(&result, PG_DIAG_MESSAGE_PRIMARY);
    const std::string message = redact(url_) + ": " + one_line(cause ? cause : PQresStatus(status));
    // Class 57 is a time-out, a cancellation or a shutdown.
    if (!state || std::string_view(state).starts_with("57")) throw Unavailable(message);
    if (std::string_view(state).starts_with("22")) throw BadValue(message);
    throw Error(message);
  }

  std::string url_;
  Options options_;
  PostgresConnection connection_;
};

}  // namespace

PostgresConnection connect_postgres(
    const std::string& url, Duration timeout,
    const std::vector<std::pair<std::string, std::string>>& settings) {
  const std::string target = checked_url(url);
  const std::string seconds =
      std::to_string(std::chrono::ceil<std::chrono::seconds>(timeout).count());
  // Later entries win, and `dbname` expands to all that the URL says.
  std::vector<const char*> names{"connect_timeout", "fallback_application_name", "dbname"};
  std::vector<const char*> values{seconds.c_str(), "leasehold", target.c_str()};
  for (const auto& [name, value] : settings) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);

  PostgresConnection connection{PQconnectdbParams(names.data(), values.data(), 1)};
  if (!connection) throw std::bad_alloc();
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    throw Unavailable(redact(url) + ": " + last_error(*connection));
  }
  PQsetNoticeProcessor(connection.get(), [](void*, const char*) {}, nullptr);
  return connection;
}

PostgresResult await_result(PGconn& connection, const std::string& url, Duration timeout) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + timeout;
  PostgresResult last;
  while (true) {
    while (PQisBusy(&connection) != 0) {
      const auto left = std::chrono::ceil<Duration>(deadline - steady_clock::now());
      if (left <= Duration::zero()) {
        throw Unavailable(redact(url) + ": no answer within " + std::to_string(timeout.count()) +
                          " ms");
      }
      pollfd readable{.fd = PQsocket(&connection), .events = POLLIN};
      poll(&readable, 1, static_cast<int>(std::min<Duration::rep>(left.count(), 1000)));
      if (PQconsumeInput(&connection) == 0) {
        throw Unavailable(redact(url) + ": " + last_error(connection));
      }
    }
    PostgresResult next{PQgetResult(&connection)};
    if (!next) break;
    last = std::move(next);
    const ExecStatusType status = PQresultStatus(last.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) break;
  }
  if (!last || PQstatus(&connection) != CONNECTION_OK) {
    throw Unavailable(redact(url) + ": " + last_error(connection));
  }
  return last;
}

std::string last_error(const PGconn& connection) { return one_line(PQerrorMessage(&connection)); }

std::unique_ptr<Database> open_postgres(const std::string& url, const Options& options) {
  return std::make_unique<Postgres>(url, options);
}

}  // namespace leasehold::source
