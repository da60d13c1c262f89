#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/published.h"
#include "cache/cache.h"
#include "protocol/output.h"
#include "protocol/redis/host.h"
#include "protocol/redis/kept_command.h"
#include "protocol/redis/pattern.h"
#include "protocol/redis/reply.h"

namespace leasehold::redis {

// What a client has said of itself.
struct Labels {
  std::string name;
  std::string library;
  std::string library_version;
  std::string user = "default";
};

// What CLIENT LIST shows of a client. Its own thread writes it, and any may read it.
class Profile {
 public:
  [[nodiscard]] Labels labels() const {
    const std::scoped_lock lock{mutex_};
    return labels_;
  }
  void set(std::string Labels::* label, std::string_view text) {
    const std::scoped_lock lock{mutex_};
    labels_.*label = text;
  }

  Published<Database> database;
  Published<Resp> resp{Resp::two};
  Published<int> queued{-1};  // Commands since MULTI; -1 outside one.

 private:
  mutable std::mutex mutex_;
  Labels labels_;  // Guarded by mutex_.
};

// The commands since MULTI.
struct Queue {
  std::vector<KeptCommand> commands;
  bool spoiled = false;  // One was refused, so EXEC will abort and none is kept.
};

// A KEYS or RANDOMKEY between its turns.
struct Listing {
  cache::ListCursor cursor;
  std::optional<Pattern> pattern;
  protocol::Output matches;  // Spelled as replies.
  std::size_t match_count = 0;
  std::size_t claimed_bytes = 0;
  bool from_the_start = true;
  bool complete = false;
};

// What one connection's commands read and change.
struct ClientState {
  ClientState(Host& server, cache::Caller& own)
      : host(server), caller(own), logged_in(!server.hooks.login) {}

  [[nodiscard]] RequestMemory::Claim& memory() {
    if (!claim) claim = std::make_unique<RequestMemory::Claim>(host.memory);
    return *claim;
  }
  void spoil_multi() {
    if (queue) queue = Queue{.spoiled = true};
  }
  void end_multi() {
    queue.reset();
    profile.queued.set(-1);
  }

  Host& host;
  cache::Caller& caller;
  bool logged_in;
  Profile profile;
  std::optional<Queue> queue;
  std::unique_ptr<Listing> listing;
  // For those two, and the command in hand. Null while there is nothing to hold.
  std::unique_ptr<RequestMemory::Claim> claim;
};

}  // namespace leasehold::redis
