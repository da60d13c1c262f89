#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>

#include "lease/key_table.h"
#include "lease/share.h"
#include "model/clock.h"
#include "model/key.h"

namespace leasehold::lease {

// The keys or prefixes that `delete-again-after` will invalidate again. Each keeps its earliest and
// its latest due time. Not thread-safe.
class Repeats {
 public:
  // It takes up to one part in `divisor` of the share.
  Repeats(Share& share, std::size_t divisor)
      : share_(share), divisor_(divisor), keys_(share), queue_(&share) {}

  // False if there was no room.
  [[nodiscard]] bool schedule(Key key, Instant due);

  [[nodiscard]] Instant next_due() const { return queue_.empty() ? kNever : queue_.begin()->first; }
  // The key that is due then. It is valid until pop().
  [[nodiscard]] Key next() const { return queue_.begin()->second->key(); }
  // That key has been invalidated again, now.
  void pop(Instant now);

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  void trim() { keys_.trim(); }

 private:
  struct Times {
    Instant earliest;
    Instant latest;
  };
  using Entry = KeyTable<Times>::Entry;

  [[nodiscard]] static std::size_t bytes_for(Key key);

  Share& share_;
  const std::size_t divisor_;
  std::size_t bytes_ = 0;
  KeyTable<Times> keys_;
  std::pmr::multimap<Instant, Entry*> queue_;  // By `earliest`.
};

}  // namespace leasehold::lease
