#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/clock.h"

namespace leasehold::lease {

using CallerId = std::uint64_t;

// One command's turn at a shard: who acts, when, and whom that wakes.
struct Turn {
  Moment now;  // Never earlier than the shard's previous turn.
  CallerId caller = 0;
  std::string_view address;
  std::vector<CallerId>& wakeups;
};

// Orders a shard's events, and numbers its CAS values and tokens.
class Sequence {
 public:
  // Shards with the same stride and consecutive bases never share a number.
  Sequence(std::uint64_t base, std::uint64_t stride) : base_(base), stride_(stride) {}

  [[nodiscard]] std::uint64_t next() { return ++last_; }
  [[nodiscard]] std::uint64_t number(std::uint64_t tick) const { return base_ + tick * stride_; }

 private:
  std::uint64_t base_;
  std::uint64_t stride_;
  std::uint64_t last_ = 0;
};

}  // namespace leasehold::lease
