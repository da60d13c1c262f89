#include "source/postgres.h"

#include <poll.h>

#include <algorithm>

namespace leasehold::source {
namespace {

constexpr Oid kByteaType = 17;

// libpq quotes what it cannot parse, which may be a password.
std::string checked_url(const std::string& url) {
  require_unambiguous(url);
  std::string plain = "postgresql" + url.substr(url.find("://"));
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

using Deadline = std::chrono::steady_clock::time_point;

// Null at the end of a command's results.
PostgresResult next_result(PGconn& connection, const std::string& url, Deadline deadline,
                           Duration timeout) {
  while (PQisBusy(&connection) != 0) {
    const auto left = std::chrono::ceil<Duration>(deadline - Deadline::clock::now());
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
  return PostgresResult{PQgetResult(&connection)};
}

bool is_copy(const PGresult& result) {
  const ExecStatusType status = PQresultStatus(&result);
  return status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
}

// The codes are for bad syntax and for a value out of range, and the same two for dates. A row can
// fail a cast with them too. For a parameter the message quotes it, and from version 14 the
// context, in any language, is one line with its number.
bool is_bad_parameter(const PGresult& error, const std::vector<std::string>& parameters) {
  const auto field = [&](int code) {
    const char* const text = PQresultErrorField(&error, code);
    return std::string_view(text ? text : "");
  };
  const std::string_view state = field(PG_DIAG_SQLSTATE);
  if (state != "22P02" && state != "22003" && state != "22007" && state != "22008") return false;
  const std::string_view context = field(PG_DIAG_CONTEXT);
  if (context.find('$') != context.npos && context.find('\n') == context.npos) return true;
  return std::ranges::any_of(parameters, [&](const std::string& parameter) {
    return field(PG_DIAG_MESSAGE_PRIMARY).find('"' + parameter + '"') != std::string_view::npos;
  });
}

Rows read_rows(const PGresult& result) {
  Rows rows(PQntuples(&result));
  for (int row = 0; row < PQntuples(&result); ++row) {
    for (int column = 0; column < PQnfields(&result); ++column) {
      rows[row].push_back(read_cell(result, row, column));
    }
  }
  return rows;
}

// Each statement travels with its BEGIN, its settings and its end, in one pipeline. That costs one
// round trip, and no transaction stays open while this process is stalled.
class Postgres final : public Database {
 public:
  Postgres(std::string url, Options options) : url_(std::move(url)), options_(std::move(options)) {
    // The server stops working on a statement that we have stopped waiting for.
    options_.settings["statement_timeout"] = std::to_string(options_.timeout.count());
    for (const auto& [name, value] : options_.settings) {
      const std::size_t bound = setting_words_.size();
      set_locally_ += (bound == 0 ? "select" : ",") +
                      (" set_config($" + std::to_string(bound + 1)) + ", $" +
                      std::to_string(bound + 2) + ", true)";
      setting_words_.insert(setting_words_.end(), {name, value});
    }
    connect();
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    for (const std::string& parameter : parameters) {
      if (parameter.find('\0') != std::string::npos) {
        throw BadParameter(redact(url_) + ": a parameter holds a NUL byte");
      }
    }
    try {
      if (!connection_) connect();
      return transact(sql, parameters);
    } catch (const Unavailable&) {
      connection_.reset();
      throw;
    }
  }

 private:
  void connect() {
    connection_ = connect_postgres(url_, options_.timeout);
    if (PQenterPipelineMode(connection_.get()) == 0) fail();
  }

  // A serializable reader could make the application's transactions fail. A reader's rollback also
  // undoes any setting that its statement made.
  Rows transact(const std::string& sql, const std::vector<std::string>& parameters) {
    const bool reads = options_.access == Access::read_only;
    send(reads ? "begin isolation level read committed, read only"
               : "begin isolation level read committed");
    send(set_locally_, setting_words_);
    send(sql, parameters);
    send(reads ? "rollback" : "commit");
    const std::vector<PostgresResult> results = synchronise();
    if (PQtransactionStatus(connection_.get()) == PQTRANS_INERROR) {
      send("rollback");
      synchronise();
    }
    for (const PostgresResult& result : results) check(*result, parameters);
    return read_rows(*results.at(2));
  }

  void send(const std::string& sql, const std::vector<std::string>& parameters = {}) {
    std::vector<const char*> values;
    values.reserve(parameters.size());
    for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
    if (PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, 0) == 0) {
      fail();
    }
  }

  // One result for each statement sent.
  std::vector<PostgresResult> synchronise() {
    if (PQpipelineSync(connection_.get()) == 0) fail();
    const Deadline deadline = Deadline::clock::now() + options_.timeout;
    std::vector<PostgresResult> results;
    while (PQstatus(connection_.get()) == CONNECTION_OK) {
      PostgresResult result = next_result(*connection_, url_, deadline, options_.timeout);
      if (!result) continue;
      if (PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC) return results;
      if (is_copy(*result)) throw Unavailable(redact(url_) + ": COPY is not a query");
      results.push_back(std::move(result));
    }
    fail();
  }

  void check(const PGresult& result, const std::vector<std::string>& parameters) const {
    const ExecStatusType status = PQresultStatus(&result);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) return;
    const char* const code = PQresultErrorField(&result, PG_DIAG_SQLSTATE);
    const char* const cause = PQresultErrorField(&result, PG_DIAG_MESSAGE_PRIMARY);
    const std::string message = redact(url_) + ": " + one_line(cause ? cause : PQresStatus(status));
    const std::string_view state = code ? code : "";
    // Class 57 is a time-out, a cancellation or a shutdown.
    if (state.empty() || state.starts_with("57")) throw Unavailable(message);
    if (state == "42501") throw Forbidden(message);
    if (state == "55P03") throw Locked(message);
    if (is_bad_parameter(result, parameters)) throw BadParameter(message);
    if (state.starts_with("22")) throw BadValue(message);
    throw Error(message);
  }

  [[noreturn]] void fail() const {
    throw Unavailable(redact(url_) + ": " + last_error(*connection_));
  }

  std::string url_;
  Options options_;
  std::string set_locally_;
  std::vector<std::string> setting_words_;  // Its parameters.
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
  const Deadline deadline = Deadline::clock::now() + timeout;
  PostgresResult last;
  while (PostgresResult next = next_result(connection, url, deadline, timeout)) {
    last = std::move(next);
    if (is_copy(*last)) break;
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
