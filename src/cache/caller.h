#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cache/context.h"
#include "cache/transfers.h"
#include "lease/open_misses.h"
#include "lease/waiter.h"

namespace leasehold::cache {

// One connection's misses, leases and parked read. Used by one thread at a time, and handed to
// Cache::disconnect before it is destroyed.
class Caller {
 public:
  Caller(CallerId id, std::string address)
      : id_(id), address_(std::make_shared<const std::string>(std::move(address))), ticket_{id} {}
  Caller(const Caller&) = delete;  // Its waiter may be in a queue.
  Caller& operator=(const Caller&) = delete;

  // Its peer will send nothing more, so its deferred transfers need not wait their turn.
  void note_hang_up() { ticket_.hung_up = true; }
  // Its disconnect will then pass none of them to a parked reader.
  void forget_leases() { leases_.clear(); }

 private:
  friend class Cache;
  friend class Operation;

  // A lease beyond this many is not ended by a disconnect, only by its lifetime.
  static constexpr std::size_t kMaxHeldLeases = 256;

  struct HeldLease {
    std::uint64_t hash = 0;
    std::uint64_t token = 0;
  };

  struct ParkedRead {
    std::string key;
    bool guarded = false;  // Behind an unseen lease.
    lease::Waiter waiter;
  };

  void hold(std::uint64_t hash, std::uint64_t token) {
    if (leases_.size() == kMaxHeldLeases) leases_.erase(leases_.begin());
    leases_.push_back({hash, token});
  }

  void let_go(std::uint64_t token) {
    const auto held = std::ranges::find(leases_, token, &HeldLease::token);
    if (held != leases_.end()) leases_.erase(held);
  }

  CallerId id_;
  lease::Address address_;
  Transfers::Ticket ticket_;
  bool prefix_delayed_ = false;
  // Pushed out of `misses_` by the current command; to be closed under its own shard's lock.
  std::optional<lease::Miss> displaced_;
  lease::OpenMisses misses_;
  std::vector<HeldLease> leases_;
  std::optional<ParkedRead> parked_;
};

}  // namespace leasehold::cache
