#pragma once

#include <cstdint>

namespace leasehold::lease {

// Orders a shard's events, and numbers its CAS values and tokens.
class Sequence {
 public:
  // Shards with the same stride and consecutive bases never share a number.
  Sequence(std::uint64_t base, std::uint64_t stride) : base_(base), stride_(stride) {}

  [[nodiscard]] std::uint64_t next() { return ++last_; }
  [[nodiscard]] std::uint64_t last() const { return last_; }
  // So that one event can have the same tick in every shard. It must be later than last().
  void skip_to(std::uint64_t tick) { last_ = tick; }
  [[nodiscard]] std::uint64_t number(std::uint64_t tick) const { return base_ + tick * stride_; }

 private:
  std::uint64_t base_;
  std::uint64_t stride_;
  std::uint64_t last_ = 0;
};

}  // namespace leasehold::lease
