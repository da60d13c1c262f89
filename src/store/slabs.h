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
  static constexpr std::size_t kLongStepBytes = 768;
  // A key and what is known of it.
  static constexpr std::size_t kLargestBytes = kMaxKeyBytes + 512;
  static_assert(kLargestBytes % kLongStepBytes == 0);

  explicit Slabs(Arena& arena) : arena_(arena) {}
  ~Slabs() { trim(); }  // Every block must have been freed.
  Slabs(const Slabs&) = delete;
  Slabs& operator=(const Slabs&) = delete;

  // Each size in use holds a segment, so the rare long ones come in few sizes.
  [[nodiscard]] static constexpr std::size_t rounded(std::size_t bytes) {
    const std::size_t step = bytes <= kLongStepBytes ? kStepBytes : kLongStepBytes;
    return (bytes + step - 1) / step * step;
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
