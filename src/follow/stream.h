#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "follow/position.h"
#include "follow/settings.h"
#include "follow/timing.h"
#include "source/postgres.h"

namespace leasehold::follow {

// The replication connection. Every call may throw source::Error, after which it is useless.
class Stream {
 public:
  // The settings must outlive this.
  explicit Stream(const Settings& settings);

  // The system identifier and the timeline. Positions of two histories have nothing in common.
  [[nodiscard]] std::string history();

  [[nodiscard]] std::uint64_t server_process() const;

  // PostgreSQL waits for open transactions first, however long they take. A stop throws.
  void create_slot(const Log& log, const std::stop_token& stop);

  // Streams from the slot's acknowledged position.
  void start();

  // The next message if it has arrived, valid until the next call.
  [[nodiscard]] std::optional<std::string_view> receive();

  // Returns when more has arrived. Call once receive() has nothing.
  void wait(Steady::duration longest) const;

  // Also keeps the server from timing the connection out.
  void acknowledge(Lsn position);

 private:
  void send(const std::string& command);
  source::PostgresResult expect(ExecStatusType status);
  [[noreturn]] void fail(const std::string& cause) const;

  const Settings& settings_;
  source::PostgresConnection connection_;
  std::unique_ptr<char, source::PostgresDeleter> message_;
};

}  // namespace leasehold::follow
