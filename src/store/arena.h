#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>

#include "store/mapping.h"
#include "store/segment.h"

namespace leasehold::store {

// The most of a value that is kept in the log. With its header and a short key it fits one
// segment.
inline constexpr std::size_t kMaxTailBytes = kSegmentBytes - 1024;

// An index entry addresses a record with this many bits.
inline constexpr unsigned kLocationBits = 34;

// All the memory of the cache, in equal segments. Thread-safe. Outlives its stores and any Value.
class Arena {
 public:
  // `ceiling_bytes` is the address space reserved: the most that set_limit may ask for. Throws
  // when that cannot be had, or is about 2 TiB or more.
  Arena(std::size_t limit_bytes, std::size_t ceiling_bytes);

  [[nodiscard]] static constexpr std::size_t segment_bytes() { return kSegmentBytes; }
  [[nodiscard]] std::size_t used_bytes() const;
  // Segments that can still be taken; negative after the limit was lowered. One relaxed load.
  [[nodiscard]] std::ptrdiff_t available() const {
    return available_.load(std::memory_order_relaxed);
  }
  void set_limit(std::size_t limit_bytes);
  [[nodiscard]] Stamp clock() const { return clock_.load(std::memory_order_relaxed); }

  // How many whole segments a value of this size has: none for a small one.
  [[nodiscard]] static constexpr std::size_t segments_for(std::size_t value_bytes) {
    return (value_bytes + (kSegmentBytes - kMaxTailBytes - 1)) / kSegmentBytes;
  }

  // Fills `ids`, or takes nothing when too few segments are available.
  [[nodiscard]] bool take_all(std::span<SegmentId> ids);
  // Never fails, so that items can always be moved out of a segment that is about to be given
  // back: available() leaves out some headroom for that. To grow, check available() first.
  [[nodiscard]] SegmentId take();
  void give_back(SegmentId id);
  // The segments that these lie in. The next to be taken are the same, in the same order.
  void give_back(std::span<const std::string_view> pieces);

  [[nodiscard]] char* base() const { return memory_.as<char>(); }
  [[nodiscard]] char* data(SegmentId id) const { return base() + id * kSegmentBytes; }
  [[nodiscard]] SegmentId id_of(const char* address) const {
    return static_cast<SegmentId>(static_cast<std::size_t>(address - base()) / kSegmentBytes);
  }
  [[nodiscard]] Segment* table() const { return table_.as<Segment>(); }
  [[nodiscard]] std::size_t mapped_segments() const { return mapped_; }
  // Records are aligned to 2 to this power: 0 unless the arena is too big for kLocationBits.
  [[nodiscard]] unsigned alignment_bits() const { return alignment_bits_; }

 private:
  friend class Reservation;
  using FreeList = SegmentList<&Segment::by_age>;

  [[nodiscard]] SegmentId take_locked();
  void publish_locked();
  void discard_surplus(std::unique_lock<std::mutex>& lock);

  const std::size_t mapped_;
  const unsigned alignment_bits_;
  Mapping memory_;
  Mapping table_;

  alignas(64) std::atomic<std::ptrdiff_t> available_{0};
  std::atomic<Stamp> clock_{0};
  // Guards the rest, and is taken last. Every write reads the two above, so it has its own line.
  alignas(64) mutable std::mutex mutex_;
  std::size_t limit_ = 0;  // In segments, like the counts below.
  std::size_t used_ = 0;
  std::size_t promised_ = 0;  // To reservations.
  std::size_t resident_ = 0;  // Used, or on `warm_`.
  SegmentId untouched_ = 0;   // The first segment that was never taken.
  FreeList warm_;             // Free and resident.
  FreeList cold_;             // Free and returned to the system.
};

// Keeps some segments out of Arena::available(), so that its holder may take() them.
class Reservation {
 public:
  explicit Reservation(Arena& arena) : arena_(arena) {}
  ~Reservation() { release(segments_); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  // Adds all of them, or none if too few are available.
  [[nodiscard]] bool add(std::size_t segments);
  // Gives up that many at most: those that have been taken, or are not needed.
  void release(std::size_t segments);

 private:
  Arena& arena_;
  std::size_t segments_ = 0;
};

}  // namespace leasehold::store
