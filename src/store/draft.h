#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "model/value.h"
#include "store/arena.h"

namespace leasehold::store {

// A large value on its way into the segments where it will stay. It needs no shard's lock. One
// more segment takes the value's tail, which the store will copy, and a few bytes that follow it.
class Draft {
 public:
  static constexpr std::size_t kMaxTrailerBytes = kSegmentBytes - kMaxTailBytes;

  // The value must be longer than kMaxTailBytes.
  Draft(Arena& arena, std::size_t value_bytes, std::size_t trailer_bytes = 0);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  [[nodiscard]] std::size_t segments_missing() const { return segments_ - held_; }
  // Takes that many of the missing segments, or none if the arena has too few.
  [[nodiscard]] bool grow(std::size_t count);
  // Takes all that are missing. The caller holds a Reservation for them.
  void grow_reserved();

  // Where the next bytes go, as far as it has grown.
  [[nodiscard]] std::span<const std::span<char>> room() const {
    return std::span{room_}.subspan(filled_);
  }
  // Counts bytes that were put there.
  void advance(std::size_t bytes);
  // Copies as much as there is room for, and returns how much that was.
  std::size_t write(std::string_view bytes);
  [[nodiscard]] std::size_t bytes_missing() const { return bytes_missing_; }
  [[nodiscard]] bool complete() const { return filled_ == segments_; }

  // Once complete. The tail and the trailer last as long as the draft.
  [[nodiscard]] Value value() const;
  [[nodiscard]] std::string_view trailer() const { return {last_ + tail_bytes_, trailer_bytes_}; }

 private:
  class Segments;

  void add(std::span<const SegmentId> taken);

  Arena& arena_;
  const std::size_t segments_;
  const std::size_t tail_bytes_;
  const std::size_t trailer_bytes_;
  std::size_t bytes_missing_;
  std::size_t held_ = 0;
  std::shared_ptr<Segments> bulk_;
  char* last_ = nullptr;
  std::vector<std::span<char>> room_;
  std::size_t filled_ = 0;  // Of room_.
};

}  // namespace leasehold::store
