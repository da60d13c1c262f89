#pragma once

#include <array>
#include <cstddef>

#include "model/key.h"
#include "store/arena.h"
#include "store/segment.h"

namespace leasehold::store {

// Small blocks cut from the arena's segments, one size to a segment. A segment goes back as soon
// as it is empty, so tables built on this trade memory with the items. Not thread-safe.
class Slabs {
 public:
  static constexpr std::size_t kStepBytes = 32;
  static constexpr std::size_t kLargestBytes =
      kMaxKeyBytes + 512;  // A key and what is known of it.

  explicit Slabs(Arena& arena) : arena_(arena) {}
  ~Slabs() { trim(); }  // Every block must have been freed.
  Slabs(const Slabs&) = delete;
  Slabs& operator=(const Slabs&) = delete;

  [[nodiscard]] static constexpr std::size_t rounded(std::size_t bytes) {
    return (bytes + kStepBytes - 1) / kStepBytes * kStepBytes;
  }

  // Like Arena::take, it never fails: the caller makes room afterwards.
  [[nodiscard]] void* allocate(std::size_t bytes);
  void free(void* block, std::size_t bytes);
  // Gives back the one empty segment that each size keeps for its next block.
  void trim();

  [[nodiscard]] std::size_t held_bytes() const { return segments_ * kSegmentBytes; }

 private:
  using List = SegmentList<&Segment::by_age>;

  void drop(List& list, SegmentId id);

  Arena& arena_;
  std::array<List, kLargestBytes / kStepBytes + 1> with_room_;  // By size.
  std::size_t segments_ = 0;
};

}  // namespace leasehold::store
