#pragma once

#include <array>
#include <cstddef>

#include "model/prefetch.h"
#include "store/index.h"

namespace leasehold::cache {

inline constexpr std::size_t kBatchSize = 32;

// Fetches a batch's items into the processor's cache a few requests before each is needed, so that
// the wait for memory overlaps the work on others. All of them at once would only queue.
class Lookahead {
 public:
  using Hints = std::array<const char*, kBatchSize>;  // Where each key's item may be, or null.

  explicit Lookahead(const Hints& hints) : hints_(hints) {
    // A prefetch that misses the TLB holds up the core, so page walks overlap only in a tight loop.
    for (const char* hint : hints_) {
      if (hint != nullptr) prefetch(hint);
    }
    while (next_ < kDistance) advance();
  }

  // Call before each request of the batch.
  void advance() {
    if (next_ == hints_.size()) return;
    if (const char* hint = hints_[next_++]) store::Index::warm(hint);
  }

 private:
  static constexpr std::size_t kDistance = 4;

  Hints hints_;
  std::size_t next_ = 0;
};

}  // namespace leasehold::cache
