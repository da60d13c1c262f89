#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "model/clock.h"

namespace leasehold::store {

inline constexpr std::size_t kSegmentBytes = std::size_t{16} << 10;

using SegmentId = std::uint32_t;
inline constexpr unsigned kSegmentIdBits = 27;
inline constexpr SegmentId kNoSegment = ~SegmentId{0};

// Keys that were loaded after a miss prove themselves in the small queue.
enum class Queue : std::uint8_t { small, main };

// A reading of eviction's clock, which counts the segments taken from the arena. It wraps, so only
// differences, which are ages, mean anything.
using Stamp = std::uint32_t;

// No item of a group expires, or went stale, before these times.
struct Earliest {
  Instant expiry = kNever;
  Instant stale = kNever;

  void include(const Earliest& other) {
    expiry = std::min(expiry, other.expiry);
    stale = std::min(stale, other.stale);
  }
  [[nodiscard]] bool reached(const Earliest& horizon) const {
    return expiry <= horizon.expiry || stale <= horizon.stale;
  }
};

struct Links {
  SegmentId previous = kNoSegment;
  SegmentId next = kNoSegment;
};

// What is known of a segment, kept apart from its bytes so that many share a page. It belongs to
// whoever holds the segment. The index and the slabs use a few fields in their own way.
struct Segment {
  Links by_age;
  Links by_waste;
  Links by_staleness;
  Earliest earliest;
  Stamp stamp = 0;                // Of the last append.
  std::uint32_t stale_bytes = 0;  // Of the items that begin here, up to a segment for each.
  std::uint16_t end = 0;          // Bytes appended.
  std::uint16_t live = 0;         // Those of them that are not holes.
  Queue queue = Queue::small;
  std::uint8_t waste_rank = 0;  // Which `by_waste` list it is on; 0 for none.
  bool purgeable = false;       // On the `by_staleness` list.
  bool compactable = false;     // Neither being appended to nor being evicted.

  [[nodiscard]] std::size_t dead() const { return static_cast<std::size_t>(end - live); }
};

// A queue of segments, threaded through one of their Links.
template <Links Segment::* kLinks>
class SegmentList {
 public:
  [[nodiscard]] SegmentId front() const { return front_; }
  [[nodiscard]] SegmentId back() const { return back_; }
  [[nodiscard]] bool empty() const { return front_ == kNoSegment; }

  void push_back(Segment* table, SegmentId id) {
    table[id].*kLinks = {back_, kNoSegment};
    (empty() ? front_ : (table[back_].*kLinks).next) = id;
    back_ = id;
  }

  void remove(Segment* table, SegmentId id) {
    const auto [previous, next] = table[id].*kLinks;
    (previous == kNoSegment ? front_ : (table[previous].*kLinks).next) = next;
    (next == kNoSegment ? back_ : (table[next].*kLinks).previous) = previous;
  }

 private:
  SegmentId front_ = kNoSegment;
  SegmentId back_ = kNoSegment;
};

}  // namespace leasehold::store
