#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include "store/arena.h"
#include "store/record.h"
#include "store/segment.h"

namespace leasehold::store {

// One store's segments of records: two queues that are appended to, and the account of their holes
// and stale copies that says which segment is most worth cleaning.
//
// Sizes passed in are exact; the log rounds them to the arena's alignment.
class Log {
 public:
  // A segment is purgeable when it has stale copies that, with its holes, come to
  // `purgeable_bytes`.
  Log(Arena& arena, std::size_t purgeable_bytes);
  ~Log() { clear(); }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  // What can be appended without taking a segment.
  [[nodiscard]] std::size_t room(Queue queue) const;
  [[nodiscard]] char* append(Queue queue, std::size_t bytes);
  // Changes the size of a record where it lies, if the holes after it allow.
  [[nodiscard]] bool resize(char* entry, std::size_t old_bytes, std::size_t new_bytes);
  // Makes a hole of a record or fragment. Its segment stays, even if empty.
  void release(char* entry, std::size_t bytes);

  // Counts the whole segments of a value whose record and tail have just been appended.
  void add_shared_bytes(Queue queue, std::size_t bytes);
  // Enters a stale copy in its segment's account (+1), or takes it out (-1).
  void count_stale(Record record, int sign);
  void note_times(Record record);
  // Replaces what is known of a segment's times, once all its records have been read.
  void set_times(SegmentId id, const Earliest& times);

  [[nodiscard]] Segment& segment(SegmentId id) const { return table_[id]; }
  [[nodiscard]] Queue queue_of(Record record) const { return segment_of(record.data()).queue; }
  [[nodiscard]] Stamp stamp_of(Record record) const { return segment_of(record.data()).stamp; }

  // The record or fragment at or after `offset`, which is moved past it. Null at the end.
  [[nodiscard]] char* next_entry(SegmentId id, std::size_t& offset) const;

  // Each of these is kNoSegment when there is none.
  [[nodiscard]] SegmentId oldest(Queue queue) const { return lane(queue).segments.front(); }
  [[nodiscard]] SegmentId most_wasteful(std::size_t min_dead_bytes) const;
  [[nodiscard]] SegmentId first_purgeable() const { return purgeable_.front(); }
  // No item expires before this time, and the segment is where one may then.
  [[nodiscard]] std::pair<Instant, SegmentId> first_expiry() const {
    return by_expiry_.empty() ? std::pair{kNever, kNoSegment} : *by_expiry_.begin();
  }

  // Ends appending to a segment and keeps it from compaction: eviction has begun on it.
  void start_emptying(SegmentId id);
  // Gives a segment back to the arena, with whatever it still holds.
  void drop(SegmentId id);
  void clear();

  // A sweep offers every segment once, while segments come and go. The sweeper passes the times of
  // each to keep_times(); earliest() is a true bound only between sweeps.
  [[nodiscard]] const Earliest& earliest() const { return earliest_; }
  void keep_times(const Earliest& times) { earliest_.include(times); }
  void start_sweep();
  [[nodiscard]] bool sweeping() const { return hand_ != kNoSegment; }
  [[nodiscard]] SegmentId next_to_sweep();

  [[nodiscard]] std::size_t segments() const { return segments_; }
  [[nodiscard]] std::size_t dead_bytes() const { return dead_bytes_; }

 private:
  static constexpr std::size_t kRankBytes = 512;

  struct Lane {
    SegmentList<&Segment::by_age> segments;
    SegmentId open = kNoSegment;
    std::size_t shared_bytes = 0;  // Of the records in the open segment.
  };

  [[nodiscard]] Lane& lane(Queue queue) { return lanes_[static_cast<std::size_t>(queue)]; }
  [[nodiscard]] const Lane& lane(Queue queue) const {
    return lanes_[static_cast<std::size_t>(queue)];
  }
  [[nodiscard]] Segment& segment_of(const char* entry) const { return table_[arena_.id_of(entry)]; }
  [[nodiscard]] std::size_t aligned(std::size_t bytes) const {
    return (bytes + alignment_mask_) & ~alignment_mask_;
  }
  void open_segment(Queue queue);
  void close_segment(Queue queue);
  void add_dead_bytes(SegmentId id, std::ptrdiff_t bytes);
  void rank(SegmentId id);

  Arena& arena_;
  Segment* const table_;
  const std::size_t alignment_mask_;
  const std::size_t purgeable_bytes_;
  std::array<Lane, 2> lanes_;
  std::array<SegmentList<&Segment::by_waste>, kSegmentBytes / kRankBytes + 1> by_waste_;
  std::uint64_t waste_ranks_ = 0;  // A bit for each of those lists that is not empty.
  SegmentList<&Segment::by_staleness> purgeable_;
  std::set<std::pair<Instant, SegmentId>> by_expiry_;  // Those with items that expire.
  Earliest earliest_;
  SegmentId hand_ = kNoSegment;
  std::size_t segments_ = 0;
  std::size_t dead_bytes_ = 0;
};

}  // namespace leasehold::store
