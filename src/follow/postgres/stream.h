#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "follow/postgres/position.h"
#include "follow/postgres/primary.h"
#include "follow/postgres/receipts.h"
#include "follow/settings.h"
#include "follow/timing.h"
#include "source/postgres.h"

namespace leasehold::follow::postgres {

// The replication connection, which no pooler shares. Every call may throw source::Error, after
// which it is useless. Once it has started, that is BrokenStream.
class Stream {
 public:
  // The references must outlive this.
  Stream(const Settings& settings, const ServerFacts& server);

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] std::uint64_t server_process() const { return server_process_; }
  [[nodiscard]] std::string server_address() const;

  // PostgreSQL waits for open transactions first, however long they take. A stop throws.
  void create_slot(const Log& log, const std::stop_token& stop);
  void make_slot_fail_over();

  // Streams from the slot's acknowledged position, with dates in ISO form.
  void start();

  // The next message if it has arrived, valid until the next call.
  [[nodiscard]] std::optional<std::string_view> receive();

  // Returns when more has arrived. Call once receive() has nothing.
  void wait(Steady::duration longest) const;

  // Also keeps the server from timing the connection out, and asks it for a sign of life.
  void acknowledge(Lsn position);

  // For a stream that seems to have ended. Throws the server's own reason, if that comes soon.
  [[noreturn]] void explain_end(const std::string& otherwise);

 private:
  void send(const std::string& command);
  source::PostgresResult expect(ExecStatusType status);
  source::PostgresResult ask(const std::string& command, int columns);
  [[noreturn]] void fail(const std::string& cause) const;

  const Settings& settings_;
  const ServerFacts& server_;
  source::PostgresConnection connection_;
  History history_;
  std::uint64_t server_process_ = 0;
  bool started_ = false;
  std::unique_ptr<char, source::PostgresDeleter> message_;
};

}  // namespace leasehold::follow::postgres
