#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "net/wakers.h"

namespace leasehold::net {

// What a connection holds.
struct Holdings {
  std::size_t input_bytes = 0;
  std::size_t reply_bytes = 0;
  bool borrows = false;    // Memory of the application's, which it bounds itself.
  bool held_back = false;  // The server keeps it waiting, so it does not count as stalled.

  [[nodiscard]] bool any() const { return input_bytes + reply_bytes != 0 || borrows; }
  bool operator==(const Holdings&) const = default;
};

// What a Budget records about one connection.
class Account {
 public:
  [[nodiscard]] bool queued() const { return admission_ == Admission::queued; }
  [[nodiscard]] bool admitted() const { return admission_ == Admission::admitted; }

 private:
  friend class Budget;

  enum class Admission : std::uint8_t { none, queued, admitted };

  Holdings holdings_;
  Time moved_at_{};
  std::uint32_t position_ = 0;  // Among the holders.
  Admission admission_ = Admission::none;
};

// Shares out one loop's memory for unfinished requests and unread replies, each with a limit of its
// own. It only counts: the loop allocates, holds back and closes. docs/limits.md states
// the rules.
class Budget {
 public:
  // A holder has stalled when it has not moved a byte for this long.
  static constexpr Time kStallTimeout{2000};
  // A connection may hold this much input without queueing, and is never closed for it.
  static constexpr std::size_t kSmallBytes = 4096;

  explicit Budget(std::size_t limit_bytes) : limit_(limit_bytes) {}

  void set_holdings(Account& account, const Holdings& holdings, Time now) {
    if (holdings != account.holdings_) change(account, holdings, now);
  }
  static void note_moved(Account& account, Time now) { account.moved_at_ = now; }

  // Queues for room to hold `bytes` of input in all. It must be neither queued nor admitted.
  void enqueue(Account& account, std::size_t bytes);
  // Admits the first in the queue that fits, or else the very first if nobody else is admitted.
  // The caller must then charge for the room.
  [[nodiscard]] Account* admit_next(Time now);
  // Leaves the queue, or ends an admission.
  void withdraw(Account& account) {
    if (account.admission_ != Account::Admission::none) release(account);
  }

  [[nodiscard]] std::span<Account* const> holders() const { return holders_; }
  // Whether others need the kind of memory that it holds.
  [[nodiscard]] bool is_in_the_way(const Account& account, bool application_is_short) const;
  [[nodiscard]] static bool has_stalled(const Account& account, Time now) {
    return !account.holdings_.held_back && now - account.moved_at_ >= kStallTimeout;
  }

  // Whether to read and write in small amounts.
  [[nodiscard]] bool tight() const {
    return !queue_.empty() || input_bytes_ > limit_ / 2 || replies_are_tight();
  }
  [[nodiscard]] bool replies_are_tight() const { return reply_bytes_ > limit_ / 2; }
  [[nodiscard]] bool replies_are_full() const { return reply_bytes_ > limit_; }
  [[nodiscard]] std::size_t held_bytes() const { return input_bytes_ + reply_bytes_; }

 private:
  struct Claim {
    Account* account;
    std::size_t bytes;
  };

  void change(Account& account, const Holdings& holdings, Time now);
  void release(Account& account);

  std::size_t limit_;
  std::size_t input_bytes_ = 0;
  std::size_t reply_bytes_ = 0;
  std::size_t admitted_ = 0;
  std::vector<Account*> holders_;
  std::deque<Claim> queue_;
};

}  // namespace leasehold::net
