#include "server/serving/client_list.h"

#include <algorithm>
#include <map>

#include "base/key_spelling.h"

namespace leasehold::server {
namespace {

std::string client_line(const Session& session, const net::Listener& listener, Instant now) {
  const redis::Profile& profile = session.redis->profile();
  const redis::Labels labels = profile.labels();
  const int queued = profile.queued.get();
  const auto seconds_since = [&](Instant then) {
    return std::to_string(std::max(now - then, Duration::zero()) / std::chrono::seconds{1});
  };
  const char* const flags = session.activity() == net::Activity::held ? "b"
                            : queued >= 0                             ? "x"
                                                                      : "N";
  // Buffers are not counted for each client, but redis-py fails without their fields.
  return "id=" + std::to_string(session.peer.id) + " addr=" + session.peer.address +
         " laddr=" + listener.endpoint.to_string() + " fd=" + std::to_string(session.descriptor()) +
         " name=" + labels.name + " age=" + seconds_since(session.peer.connected_at) +
         " idle=" + seconds_since(Instant{session.last_active()}) + " flags=" + flags +
         " db=" + std::to_string(profile.database.get()) +
         " sub=0 psub=0 ssub=0 multi=" + std::to_string(queued) +
         " qbuf=0 qbuf-free=0 argv-mem=0 obl=0 oll=0 omem=0 tot-mem=0 user=" +
         encode_percent(labels.user) +
         " resp=" + std::to_string(static_cast<int>(profile.resp.get())) +
         " lib-name=" + labels.library + " lib-ver=" + labels.library_version + '\n';
}

}  // namespace

std::string list_redis_clients(std::span<const std::unique_ptr<Worker>> workers,
                               std::span<const net::Listener> listeners,
                               std::span<const cache::CallerId> ids, Instant now) {
  std::map<cache::CallerId, std::string> lines;
  for (const auto& worker : workers) {
    worker->visit_sessions([&](const Session& session) {
      if (!session.redis || (!ids.empty() && !std::ranges::binary_search(ids, session.peer.id)))
        return;
      lines[session.peer.id] = client_line(session, listeners[session.peer.listener], now);
    });
  }
  std::string text;
  for (const auto& [id, line] : lines) text += line;
  return text;
}

}  // namespace leasehold::server
