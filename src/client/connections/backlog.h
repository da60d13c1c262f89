#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/connections/deadline.h"
#include "client/connections/slots.h"
#include "leasehold/values.h"

namespace leasehold::client {

// One invalidation of a key, or of every key that begins with it.
struct Outdated {
  std::string_view key;
  Invalidation how;
  bool is_prefix = false;
};

// The invalidations that one server has not acknowledged. Thread-safe; performs no I/O itself.
class Backlog {
 public:
  using Send = std::function<void(std::span<const Outdated>)>;

  // With a capacity of zero it keeps nothing, and never overflows.
  explicit Backlog(std::size_t capacity) : capacity_{capacity} {}

  // Those of one key become one, with the highest version and the last embargo to end.
  void keep(std::span<const Outdated> undelivered, Instant time);

  // Passes everything to `send`, a part at a time, and keeps a part if that throws. One thread
  // replays at a time, and begins no second part after the deadline. Returns whether all is sent.
  [[nodiscard]] bool replay(const Send& send, Instant time, Instant deadline);

  // Copies a parent process's backlog, before this one is in use. One that was being changed at the
  // moment of the fork counts as overflowed.
  void inherit(Backlog& parent);

  // A part counts until `send` has returned.
  [[nodiscard]] std::size_t size() const { return size_; }

  // Whether any was lost for want of room.
  [[nodiscard]] bool has_overflowed() const { return overflowed_; }
  void forget_overflow() { overflowed_ = false; }

 private:
  struct Terms {
    std::optional<std::uint64_t> version;
    Instant embargo_ends{};
    std::uint64_t serial = 0;  // Changes each time that it is kept.
  };
  using Entries = std::map<std::pair<std::string, bool>, Terms>;  // By key and is_prefix.

  [[nodiscard]] Entries copy_part();
  void remove_unchanged(const Entries& sent);

  const std::size_t capacity_;
  Slots replaying_{1};
  std::atomic<std::size_t> size_ = 0;  // So that a read with nothing to replay takes no lock.
  std::atomic<bool> overflowed_ = false;

  std::mutex mutex_;  // Guards the next two.
  Entries entries_;
  std::uint64_t serial_ = 0;
};

}  // namespace leasehold::client
