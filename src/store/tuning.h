#pragma once

#include <cstddef>

#include "store/segment.h"

// The trade-offs between memory, misses and work.
namespace leasehold::store {

// With memory to spare, holes may be one part in this many of the log.
inline constexpr std::size_t kWasteDivisor = 16;
// In a full cache, a segment with this much in holes and stale copies is compacted before any item
// is evicted. Less would copy too much for what it gains.
inline constexpr std::size_t kWorthCompactingBytes = kSegmentBytes / 8;

// The small queue's share of the bytes, and the ghosts per hundred items.
inline constexpr std::size_t kSmallQueuePercent = 10;
inline constexpr std::size_t kGhostPercent = 90;

// When nearly every item has been read, S3-FIFO would move the whole cache before it evicted one.
// So each byte moved is a debt, each byte evicted repays this many,
inline constexpr std::size_t kMovesPerEviction = 16;
// and each step of debt raises by one the frequency that an item needs to be spared.
inline constexpr std::size_t kDebtStepBytes = 8 * kSegmentBytes;

}  // namespace leasehold::store
