#include "follow/stream.h"

#include <poll.h>

#include <array>

#include "follow/messages.h"

namespace leasehold::follow {
namespace {

constexpr std::chrono::seconds kAnswerTimeout{10};

void cancel_command(PGconn& connection) {
  const std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> request(PQgetCancel(&connection),
                                                                   PQfreeCancel);
  std::array<char, 256> ignored{};
  PQcancel(request.get(), ignored.data(), ignored.size());
}

}  // namespace

Stream::Stream(const Settings& settings)
    : settings_(settings),
      connection_(source::connect_postgres(settings.source, kAnswerTimeout,
                                           {{"replication", "database"},
                                            {"application_name", settings.name},
                                            {"client_encoding", "UTF8"}})) {}

void Stream::fail(const std::string& cause) const {
  throw source::Unavailable(source::redact(settings_.source) + ": " + cause);
}

void Stream::send(const std::string& command) {
  if (PQsendQuery(connection_.get(), command.c_str()) == 0) fail(source::last_error(*connection_));
}

source::PostgresResult Stream::expect(ExecStatusType status) {
  source::PostgresResult result =
      source::await_result(*connection_, settings_.source, kAnswerTimeout);
  if (PQresultStatus(result.get()) != status) fail(source::last_error(*connection_));
  return result;
}

std::string Stream::history() {
  send("IDENTIFY_SYSTEM");
  const source::PostgresResult system = expect(PGRES_TUPLES_OK);
  if (PQntuples(system.get()) != 1 || PQnfields(system.get()) < 2) fail("unidentified system");
  return std::string(PQgetvalue(system.get(), 0, 0)) + "/" + PQgetvalue(system.get(), 0, 1);
}

std::uint64_t Stream::server_process() const { return PQbackendPID(connection_.get()); }

void Stream::create_slot(const Log& log, const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kStep{100};
  constexpr int kStepsBeforeTelling = 10;
  send("CREATE_REPLICATION_SLOT " + settings_.name + " LOGICAL pgoutput NOEXPORT_SNAPSHOT");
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

void Stream::start() {
  send("START_REPLICATION SLOT " + settings_.name +
       " LOGICAL 0/0 (proto_version '1', publication_names '" + settings_.name + "')");
  expect(PGRES_COPY_BOTH);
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
    fail(source::last_error(*connection_));
  }
}

}  // namespace leasehold::follow
