#include "invalidator.h"

#include <algorithm>
#include <iterator>
#include <thread>

namespace leasehold::client {

void Invalidator::deliver(ByServer<Outdated> groups) const {
  std::string unavailable;
  std::string rejected;
  const auto note = [](std::string& causes, const Error& error) {
    causes.append(causes.empty() ? "" : "; ").append(error.what());
  };
  std::vector<Server*> reached;
  for (int attempt = 0; attempt < options_.invalidation_attempts && !groups.empty(); ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(options_.retry_pause);
    unavailable.clear();
    std::erase_if(groups, [&](const auto& group) {
      try {
        send(*group.first, group.second);
        reached.push_back(group.first);
      } catch (const Unavailable& error) {
        note(unavailable, error);
        return false;
      } catch (const Rejected& error) {
        note(rejected, error);
        group.first->backlog().keep(group.second, now());  // It may have been the login.
      }
      return true;
    });
  }
  for (const auto& [server, outdated] : groups) server->backlog().keep(outdated, now());

  // A process that only writes would otherwise never replay.
  for (Server* server : reached) {
    try {
      (void)replay_by(*server, now());
    } catch (const Error& error) {
      report(error);
    }
  }
  if (!rejected.empty()) throw Rejected{"an invalidation was refused: " + rejected};
  if (!groups.empty()) throw Unavailable{"an invalidation was not acknowledged: " + unavailable};
}

void Invalidator::replay(Server& server) const {
  if (server.backlog().size() > 0 && !replay_by(server, deadline_in(options_.timeout))) {
    throw Unavailable{server.address().text + ": missed invalidations are still being replayed"};
  }
}

void Invalidator::prepare_read(Server& server) const {
  server.check_worth_asking();
  replay(server);
  if (server.backlog().has_overflowed()) {
    throw Unavailable{server.address().text + ": it missed more than " +
                      std::to_string(options_.max_undelivered) +
                      " invalidations: empty it, then call Client::recovered"};
  }
}

bool Invalidator::replay_by(Server& server, Instant deadline) const {
  if (server.backlog().size() == 0) return true;
  return server.backlog().replay([&](auto part) { send_again(server, part); }, now(), deadline);
}

void Invalidator::send(Server& server, std::span<const Outdated> outdated) const {
  std::vector<Outdated> prefixes;
  std::vector<Outdated> keys;
  std::ranges::partition_copy(outdated, std::back_inserter(prefixes), std::back_inserter(keys),
                              &Outdated::is_prefix);
  if (!keys.empty()) scheme_.invalidate(server, keys);
  if (!prefixes.empty()) scheme_.invalidate(server, prefixes);
}

// An invalidation that is refused although the login works is dropped: it would be refused for
// ever, and block every read.
void Invalidator::send_again(Server& server, std::span<const Outdated> outdated) const {
  try {
    send(server, outdated);
  } catch (const Rejected& error) {
    server.use([&](Connection& connection) { server.protocol().ping(connection); });
    if (outdated.size() == 1) {
      return report(Rejected{std::string{"a replayed invalidation was refused: "} + error.what()});
    }
    for (const Outdated& each : outdated) send_again(server, {&each, 1});
  }
}

void Invalidator::report(const Error& error) const {
  if (options_.on_error) options_.on_error(error);
}

}  // namespace leasehold::client
