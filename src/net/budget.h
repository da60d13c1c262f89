#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "net/buffers.h"
#include "net/wakers.h"

namespace leasehold::net {

struct BudgetLimits {
  std::size_t soft_bytes = 0;    // Beyond it, long requests queue and stalled holders are closed.
  std::size_t hard_bytes = 0;    // Beyond it, holders are closed without waiting for a stall.
  std::size_t pinned_bytes = 0;  // Likewise for pinned pieces; their hard limit is twice this.
};

// One connection's standing with a Budget.
class Account {
 public:
  [[nodiscard]] bool queued() const { return queued_; }
  [[nodiscard]] bool admitted() const { return admitted_; }

 private:
  friend class Budget;

  [[nodiscard]] bool holds() const { return heap_bytes_ + pinned_bytes_ != 0; }

  std::size_t heap_bytes_ = 0;
  std::size_t pinned_bytes_ = 0;
  std::size_t moved_bytes_ = 0;  // Since progress_at_.
  Time progress_at_{};
  std::uint32_t position_ = 0;  // Among the holders.
  bool queued_ = false;
  bool admitted_ = false;
};

// Shares out one loop's memory for unfinished requests and unread replies. It only keeps the books:
// the loop allocates, and closes whom it names. docs/limits.md states the rules.
class Budget {
 public:
  // A holder has stalled when it has not moved this many bytes for kPatience.
  static constexpr std::size_t kProgressBytes = std::size_t{64} << 10;
  static constexpr Time kPatience{1000};
  // For an admitted request, once the queue is kPatience old. Its sender had that long to fill the
  // kernel's buffers, and a crowd of idle senders must not cost a second each.
  static constexpr Time kShortPatience{100};
  // So little is never queued for, nor closed for stalling.
  static constexpr std::size_t kSmallBytes = 4096;

  explicit Budget(const BudgetLimits& limits) : limits_(limits) {}

  void set_heap_bytes(Account& account, std::size_t bytes, Time now) {
    if (bytes != account.heap_bytes_) change(account, bytes, account.pinned_bytes_, now);
  }
  // Bytes that several accounts pin count once.
  void pin(Account& account, std::span<const Piece> pieces, Time now);
  void unpin(Account& account, std::span<const Piece> pieces, Time now);
  static void note_moved(Account& account, std::size_t bytes, Time now) {
    account.moved_bytes_ += bytes;
    if (account.moved_bytes_ >= kProgressBytes) restart(account, now);
  }

  // Queues for room to hold `bytes` in all.
  void enqueue(Account& account, std::size_t bytes, Time now);
  // Admits the first in the queue that fits, or else the very first if nobody else is admitted.
  // The caller must then charge for the room.
  [[nodiscard]] Account* admit_next(Time now);
  // Leaves the queue, or ends an admission.
  void withdraw(Account& account) {
    if (account.queued_ || account.admitted_) release(account);
  }

  // Whom to close now, if anyone.
  [[nodiscard]] Account* victim(Time now) const;
  // Whether to read and write in small amounts, and to ask for victims from time to time.
  [[nodiscard]] bool tight() const {
    return !queue_.empty() || heap_bytes_ > limits_.soft_bytes / 2 ||
           pinned_bytes_ > limits_.pinned_bytes;
  }
  [[nodiscard]] std::size_t held_bytes() const { return heap_bytes_ + pinned_bytes_; }

 private:
  struct Claim {
    Account* account;
    std::size_t bytes;
    Time since;
  };

  static void restart(Account& account, Time now) {
    account.moved_bytes_ = 0;
    account.progress_at_ = now;
  }
  void change(Account& account, std::size_t heap_bytes, std::size_t pinned_bytes, Time now);
  void release(Account& account);

  BudgetLimits limits_;
  std::size_t heap_bytes_ = 0;
  std::size_t pinned_bytes_ = 0;
  std::size_t admitted_ = 0;
  std::vector<Account*> holders_;
  std::deque<Claim> queue_;
  std::unordered_map<const char*, std::size_t> pins_;  // How many times each piece is pinned.
};

}  // namespace leasehold::net
