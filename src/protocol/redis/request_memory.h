#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

#include "model/clock.h"

namespace leasehold::redis {

// Bounds the memory that all connections hold for long requests, queued transactions and long
// replies. Thread-safe, and outlives its claims.
//
// A request does not say its size in advance, so claims that wait for each other could fill a pool.
// Beside the pool is therefore an overflow, as large as the largest claim. Claims move there in
// turn, and only one of them may still be growing. It waits for no one but readers of replies.
class RequestMemory {
 public:
  // A claim holds this much without asking.
  static constexpr std::size_t kFreeBytes = std::size_t{8} << 10;

  enum class Growth : std::uint8_t { done, must_wait, beyond_limit };
  // Whether a claim may ask for more afterwards.
  enum class Step : std::uint8_t { one_of_many, last };

  // One connection's holdings. Used by one thread at a time.
  class Claim {
   public:
    explicit Claim(RequestMemory& memory) : memory_(memory) {}
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    // After must_wait, ask again within retry_after(), or stop_waiting().
    [[nodiscard]] Growth grow(std::size_t more_bytes, Step step = Step::one_of_many);
    // Whether what was last refused would be refused again.
    [[nodiscard]] bool must_still_wait();
    [[nodiscard]] Duration retry_after() const { return Duration{first_ ? 1 : 10}; }
    void stop_waiting();
    void stop_growing();

    // Whether others may have to wait for it.
    [[nodiscard]] bool borrows() const { return borrowed_ != 0; }

   private:
    friend RequestMemory;

    RequestMemory& memory_;
    std::size_t bytes_ = 0;
    std::size_t borrowed_ = 0;
    bool in_overflow_ = false;
    // What it last asked to borrow.
    std::size_t wanted_ = 0;
    Step step_ = Step::one_of_many;
    std::optional<std::list<Claim*>::iterator> place_;
    bool first_ = false;  // In the queue, as of the last refusal.
  };

  RequestMemory(std::size_t pool_bytes, std::size_t claim_limit)
      : pool_bytes_(pool_bytes), claim_limit_(claim_limit) {}

  [[nodiscard]] std::size_t claim_limit() const { return claim_limit_; }
  [[nodiscard]] std::size_t limit_bytes() const { return pool_bytes_ + claim_limit_; }
  [[nodiscard]] std::size_t lent_bytes() const;
  [[nodiscard]] bool has_queue() const { return queued_.load(std::memory_order_relaxed); }

 private:
  enum class Source : std::uint8_t { none, pool, overflow };

  // These need the lock.
  [[nodiscard]] Source source_for(Claim& claim) const;
  [[nodiscard]] bool lend(Claim& claim);
  void leave_queue(Claim& claim);

  const std::size_t pool_bytes_;
  const std::size_t claim_limit_;
  mutable std::mutex mutex_;  // Guards the next four. Taken last.
  std::size_t pooled_ = 0;
  std::size_t overflowed_ = 0;
  const Claim* growing_in_overflow_ = nullptr;
  std::list<Claim*> queue_;
  alignas(64) std::atomic<bool> queued_ = false;
};

}  // namespace leasehold::redis
