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

#include "client/connections/deadline.h"
#include "leasehold/values.h"

namespace leasehold::client {

// Lets callers of one key share a piece of work, but only work that begins after all of them have
// arrived: anything earlier could have read the source before a write that a late caller has seen
// acknowledged. So callers gather in a group, which closes when its leader starts.
//
// Thread-safe.
class Coalescer {
 public:
  // If it returns nothing or a stale copy, or throws, nothing is shared and the followers try
  // again. `alone` says that the leader started at once, with no followers.
  using Work = std::function<std::optional<Result>(bool alone)>;

  struct Outcome {
    bool led = false;
    std::optional<Result> result;
  };

  // A group starts at once if no earlier one is under way. With n under way, it starts n times
  // `spacing` after the latest of them, or at its leader's deadline if that is sooner.
  explicit Coalescer(std::chrono::microseconds spacing) : spacing_{spacing} {}

  // Leads the key's open group, or follows it until the deadline.
  [[nodiscard]] Outcome share(std::string_view key, Instant deadline, const Work& work);

 private:
  struct Group {
    std::condition_variable finished;
    bool done = false;
    std::optional<Result> result;  // Unchanging once done.
  };
  struct KeyState {
    std::size_t under_way = 0;
    Instant last_start;
    std::shared_ptr<Group> open;
    std::condition_variable one_finished;  // For the leader of the open group.
  };
  using KeyStates = std::map<std::string, KeyState, std::less<>>;

  void finish(KeyStates::iterator state, Group& group);

  const std::chrono::microseconds spacing_;
  std::mutex mutex_;  // Guards every KeyState and Group.
  KeyStates keys_;    // Only keys that have a caller.
};

}  // namespace leasehold::client
