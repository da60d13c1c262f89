#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "cache/context.h"
#include "model/value.h"

namespace leasehold::cache {

// Bounds the memory that large values hold while connections receive or send them, which eviction
// cannot free. A request that does not fit waits its turn. Thread-safe, and outlives its loans.
class Transfers {
 public:
  // Some bytes, counted for as long as it lives.
  class Loan {
   public:
    Loan() = default;
    Loan(Loan&& other) noexcept { *this = std::move(other); }
    Loan& operator=(Loan&& other) noexcept {
      std::swap(total_, other.total_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Loan() {
      if (total_ != nullptr) *total_ -= bytes_;
    }
    explicit operator bool() const { return total_ != nullptr; }

   private:
    friend Transfers;
    void add(std::atomic<std::size_t>& total, std::size_t bytes);

    std::atomic<std::size_t>* total_ = nullptr;
    std::size_t bytes_ = 0;
  };

  // A caller's place in the queue. It must leave() before it asks for anything else.
  struct Ticket {
    CallerId caller = 0;
    std::optional<std::list<CallerId>::iterator> place;
    bool first = false;  // As of the last refusal.
    // The peer has sent its last byte and may be gone. Its transfer is likely to end at once, and
    // to free its connection, so it may overdraw the limit by half.
    bool hung_up = false;

    // Only the first keeps asking, and wakes the next when it leaves.
    [[nodiscard]] Duration retry_after() const { return Duration{first ? 1 : 250}; }
  };

  explicit Transfers(std::size_t limit_bytes) : limit_(limit_bytes) {}
  void set_limit(std::size_t bytes) { limit_ = bytes; }

  // All that a transfer needs to finish. Empty if it must wait, which puts the ticket in the queue.
  [[nodiscard]] Loan borrow(std::size_t bytes, Ticket& ticket, Context& context);
  // Adds a part of what it needs, so that a slow sender holds only what it has sent. False once
  // half is lent: the other half is for those that can then finish.
  [[nodiscard]] bool borrow_part(std::size_t bytes, Loan& loan);
  void leave(Ticket& ticket, Context& context);

  // All the bytes of a large value, tail included, counted once for as long as any reader holds
  // them. With a ticket it may have to wait, and is then null. Call these under the lock of the
  // value's shard.
  using Shared = std::shared_ptr<const SharedBytes>;
  [[nodiscard]] Shared lend(const Value& value, Ticket& ticket, Context& context);
  [[nodiscard]] Shared lend(const Value& value);

  [[nodiscard]] bool has_queue() const { return queued_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t lent_bytes() const { return whole_ + parts_ + passing_; }
  [[nodiscard]] std::size_t limit_bytes() const { return limit_; }
  [[nodiscard]] std::uint64_t delays() const { return delays_; }
  void reset_delays() { delays_ = 0; }

 private:
  void leave_locked(Ticket& ticket, Context& context);

  std::atomic<std::size_t> limit_;
  std::atomic<std::size_t> whole_ = 0;
  std::atomic<std::size_t> parts_ = 0;
  std::atomic<std::size_t> passing_ = 0;
  std::atomic<std::uint64_t> delays_ = 0;
  std::mutex mutex_;  // Guards the queue, and each decision to lend. Taken after a shard's.
  std::list<CallerId> queue_;
  alignas(64) std::atomic<bool> queued_ = false;
};

}  // namespace leasehold::cache
