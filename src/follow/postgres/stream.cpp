#include "follow/postgres/stream.h"

#include <poll.h>

#include <array>

#include "follow/postgres/dates.h"
#include "follow/postgres/messages.h"

namespace leasehold::follow::postgres {
namespace {

constexpr std::chrono::seconds kAnswerTimeout{10};

void cancel_command(PGconn& connection) {
  const std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> request(PQgetCancel(&connection),
                                                                   PQfreeCancel);
  std::array<char, 256> ignored{};
  PQcancel(request.get(), ignored.data(), ignored.size());
}

// SQL_ASCII holds bytes of no known encoding, and converting would fail on some of them.
source::PostgresConnection connect_to_replicate(const Settings& settings,
                                                const ServerFacts& server) {
  try {
    return source::connect_postgres(
        settings.source, kAnswerTimeout,
        {{"replication", "database"},
         {"application_name", settings.name},
         {"client_encoding", server.is_sql_ascii ? "SQL_ASCII" : "UTF8"},
         {"tcp_user_timeout", "30000"}});
  } catch (const source::Unavailable& error) {
    const std::string cause = error.what();
    if (cause.find("unsupported startup parameter") == std::string::npos) throw;
    throw source::Error(cause + "; this pooler cannot pass replication: use PgBouncer 1.23 or " +
                        "later, or the database's own address");
  }
}

}  // namespace

Stream::Stream(const Settings& settings, const ServerFacts& server)
    : settings_(settings), server_(server), connection_(connect_to_replicate(settings, server)) {
  const source::PostgresResult system = ask("IDENTIFY_SYSTEM", 2);
  history_ = {PQgetvalue(system.get(), 0, 0), parse_reported(PQgetvalue(system.get(), 0, 1)),
              server.last_crash};
  // A pooler invents the process id that it announces.
  server_process_ = parse_reported(PQgetvalue(ask("select pg_backend_pid()", 1).get(), 0, 0));
}

void Stream::fail(const std::string& cause) const {
  const std::string message = source::redact(settings_.source) + ": " + cause;
  if (started_) throw BrokenStream(message);
  throw source::Unavailable(message);
}

void Stream::send(const std::string& command) {
  if (PQsendQuery(connection_.get(), command.c_str()) == 0) fail(source::last_error(*connection_));
}

source::PostgresResult Stream::expect(ExecStatusType status) {
  source::PostgresResult result =
      source::await_result(*connection_, settings_.source, kAnswerTimeout);
  if (PQresultStatus(result.get()) == status) return result;
  // The slot exists already, or is active.
  const char* const code = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
  const std::string_view state = code ? code : "";
  if (state == "42710" || state == "55006") {
    throw InUse("another follower has just taken the replication slot " + settings_.name);
  }
  fail(source::last_error(*connection_));
}

source::PostgresResult Stream::ask(const std::string& command, int columns) {
  send(command);
  source::PostgresResult result = expect(PGRES_TUPLES_OK);
  if (PQntuples(result.get()) != 1 || PQnfields(result.get()) < columns) {
    fail("an unexpected answer to " + command);
  }
  return result;
}

std::string Stream::server_address() const {
  return std::string(PQhost(connection_.get())) + ":" + PQport(connection_.get());
}

void Stream::create_slot(const Log& log, const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kStep{100};
  constexpr int kStepsBeforeTelling = 10;
  send("CREATE_REPLICATION_SLOT " + settings_.name + " LOGICAL pgoutput " +
       (server_.major_version >= ServerFacts::kWithFailoverSlots ? "(SNAPSHOT 'nothing', FAILOVER)"
                                                                 : "NOEXPORT_SNAPSHOT"));
  for (int steps = 0; PQisBusy(connection_.get()) != 0; ++steps) {
    if (stop.stop_requested()) {
      cancel_command(*connection_);
      fail("stopped while creating the slot");
    }
    if (steps == kStepsBeforeTelling) log.info("the new slot waits for open transactions to end");
    wait(kStep);
    if (PQconsumeInput(connection_.get()) == 0) fail(source::last_error(*connection_));
  }
  expect(PGRES_TUPLES_OK);
}

void Stream::make_slot_fail_over() {
  send("ALTER_REPLICATION_SLOT " + settings_.name + " (FAILOVER)");
  expect(PGRES_COMMAND_OK);
}

void Stream::start() {
  if (!is_iso(server_.date_style)) {
    send("set datestyle = ISO");
    expect(PGRES_COMMAND_OK);
  }
  send("START_REPLICATION SLOT " + settings_.name +
       " LOGICAL 0/0 (proto_version '1', publication_names '" + settings_.name + "')");
  expect(PGRES_COPY_BOTH);
  started_ = true;
  PQsetnonblocking(connection_.get(), 1);
}

std::optional<std::string_view> Stream::receive() {
  char* bytes = nullptr;
  int size = PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
  if (size == 0) {
    if (PQconsumeInput(connection_.get()) == 0) fail(source::last_error(*connection_));
    size = PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
  }
  message_.reset(bytes);
  if (size == 0) return std::nullopt;
  if (size > 0) return std::string_view(bytes, size);
  expect(PGRES_COMMAND_OK);
  fail("the server ended the stream");
}

void Stream::wait(Steady::duration longest) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{seconds.count(), std::chrono::nanoseconds(longest - seconds).count()};
  pollfd readable{.fd = PQsocket(connection_.get()), .events = POLLIN};
  ppoll(&readable, 1, &timeout, nullptr);
}

void Stream::acknowledge(Lsn position) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::string status = encode_status(position, now / std::chrono::microseconds{1});
  if (PQputCopyData(connection_.get(), status.data(), static_cast<int>(status.size())) != 1 ||
      PQflush(connection_.get()) != 0) {
    explain_end("the server takes no acknowledgement");
  }
}

void Stream::explain_end(const std::string& otherwise) {
  const Steady::time_point deadline = Steady::now() + std::chrono::seconds{1};
  while (Steady::now() < deadline) {
    if (!receive()) wait(std::chrono::milliseconds{10});
  }
  throw source::Unavailable(source::redact(settings_.source) + ": " + otherwise);
}

}  // namespace leasehold::follow::postgres
