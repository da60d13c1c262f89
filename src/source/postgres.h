#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "source/database.h"

namespace leasehold::source {

struct PostgresDeleter {
  void operator()(PGconn* connection) const { PQfinish(connection); }
  void operator()(PGresult* result) const { PQclear(result); }
  void operator()(void* memory) const { PQfreemem(memory); }
};
using PostgresConnection = std::unique_ptr<PGconn, PostgresDeleter>;
using PostgresResult = std::unique_ptr<PGresult, PostgresDeleter>;

// A bare libpq connection, for what Database cannot do. `settings` override the URL's, as in
// {{"replication", "database"}}. Notices are dropped. Throws Error.
[[nodiscard]] PostgresConnection connect_postgres(
    const std::string& url, Duration timeout,
    const std::vector<std::pair<std::string, std::string>>& settings = {});

// Waits for the answer to a command sent with PQsend..., and returns its last result, which may be
// an error or the start of a COPY. Throws Unavailable, naming `url`, when none comes in time.
[[nodiscard]] PostgresResult await_result(PGconn& connection, const std::string& url,
                                          Duration timeout);

// The connection's last error, on one line.
[[nodiscard]] std::string last_error(const PGconn& connection);

[[nodiscard]] std::unique_ptr<Database> open_postgres(const std::string& url,
                                                      const Options& options);

}  // namespace leasehold::source
