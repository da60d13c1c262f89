#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "deadline.h"
#include "leasehold/values.h"

namespace leasehold::client {

// Lets callers of one key share a piece of work, but only work that begins after all of them have
// arrived: anything earlier could have read the source before a write that a late caller has seen
// acknowledged. So callers gather in a group, which closes when its leader sets off.
//
// Thread-safe.
class Coalescer {
 public:
  // Empty, stale or thrown, the outcome is not shared, and the followers try again.
  // `alone` says that the leader set off at once, with no followers.
  using Work = std::function<std::optional<Result>(bool alone)>;

  struct Share {
    bool led = false;
    std::optional<Result> result;
  };

  // A group sets off when no earlier one is under way, or else `spacing` times their number after
  // the latest of them did, or at its leader's deadline.
  explicit Coalescer(std::chrono::microseconds spacing) : spacing_{spacing} {}

  // Leads the key's open group, or follows it until the deadline.
  [[nodiscard]] Share share(std::string_view key, Instant deadline, const Work& work);

 private:
  struct Group {
    std::condition_variable finished;
    bool done = false;
    std::optional<Result> result;  // Unchanging once done.
  };
  struct Route {
    std::size_t under_way = 0;
    Instant last_start;
    std::shared_ptr<Group> open;
    std::condition_variable one_finished;  // For the leader of the open group.
  };
  using Routes = std::map<std::string, Route, std::less<>>;

  void finish(Routes::iterator route, Group& group);

  const std::chrono::microseconds spacing_;
  std::mutex mutex_;  // Guards every Route and Group.
  Routes routes_;     // Only keys that have a caller.
};

}  // namespace leasehold::client
