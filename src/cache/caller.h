#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cache/context.h"
#include "cache/transfers.h"
#include "lease/open_misses.h"
#include "lease/waiter.h"

namespace leasehold::cache {

// The leases that a caller's disconnect passes on. Beyond so many, the oldest is left to lapse.
class HeldLeases {
 public:
  struct Held {
    std::uint64_t hash = 0;
    std::uint64_t token = 0;
  };

  void add(std::uint64_t hash, std::uint64_t token) {
    if (held_.size() == kMost) held_.erase(held_.begin());
    held_.push_back({hash, token});
  }
  void remove(std::uint64_t token) {
    const auto found = std::ranges::find(held_, token, &Held::token);
    if (found != held_.end()) held_.erase(found);
  }
  std::vector<Held> take_all() { return std::exchange(held_, {}); }

 private:
  static constexpr std::size_t kMost = 256;

  std::vector<Held> held_;
};

struct ParkedRead {
  enum class Behind : std::uint8_t { lease, miss };

  std::string key;
  Database database = 0;
  Behind behind = Behind::lease;
  lease::Waiter waiter;
};

// What the cache remembers of one connection; its fields are the cache's alone. Used by one thread
// at a time, and handed to Cache::disconnect before it is destroyed.
struct Caller {
  // The address is HOST:PORT, or a name with no colon.
  Caller(CallerId caller_id, std::string from)
      : id(caller_id),
        peer(static_cast<lease::PeerId>(
            std::hash<std::string_view>{}(std::string_view{from}.substr(0, from.rfind(':'))))),
        address(std::make_shared<const std::string>(std::move(from))),
        ticket{id} {}
  Caller(const Caller&) = delete;  // Its waiter may be in a queue.
  Caller& operator=(const Caller&) = delete;

  // Its peer will send nothing more, so its deferred transfers need not queue.
  void note_hang_up() { ticket.hung_up = true; }
  // Its disconnect will then pass none of them to a parked reader.
  void forget_leases() { leases.take_all(); }

  const CallerId id;
  const lease::PeerId peer;
  const lease::Address address;
  Transfers::Ticket ticket;
  bool prefix_delayed = false;  // Its deferred RemovePrefix has been counted.
  std::optional<ParkedRead> parked;
  lease::OpenMisses misses;
  // Pushed out of `misses` by the current request, to be closed under their own shards' locks.
  std::vector<lease::OpenMiss> displaced_misses;
  HeldLeases leases;
};

}  // namespace leasehold::cache
