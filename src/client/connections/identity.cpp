#include "client/connections/identity.h"

#include <map>

#include "base/parse.h"
#include "client/connections/random.h"

namespace leasehold::client {

Identity identify(Connection& connection, const Protocol& protocol) {
  std::map<std::string, std::string> stats;
  try {
    for (auto& stat : protocol.stats(connection, {})) stats.insert(std::move(stat));
  } catch (const Rejected&) {
    return {random_text()};
  }
  // Only mcrouter has the first, and only memcached's proxy the second.
  if (stats.contains("commandargs") || stats.contains("proxy_conn_requests")) {
    throw_proxied(connection.address());
  }
  if (stats.contains("run_id")) return {stats["run_id"]};
  const auto seconds = [&](const char* name) {
    return std::int64_t{parse_number<std::uint32_t>(stats[name]).value_or(0)};
  };
  return {stats["pid"], seconds("time") - seconds("uptime")};
}

bool hangs_up_like_a_proxy(Connection& connection, const Protocol& protocol) {
  try {
    protocol.ping(connection);
  } catch (const Declined&) {  // NOLINT(bugprone-empty-catch): a server behind it may be down.
  }
  try {
    (void)protocol.stats(connection, {});
    return false;
  } catch (const Unavailable&) {
    return !connection.is_reusable();
  }
}

void throw_proxied(const Address& address) {
  throw Proxied{address.text + ": this is a proxy: give the address of each server behind it"};
}

}  // namespace leasehold::client
