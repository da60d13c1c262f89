#pragma once

#include <cstddef>
#include <cstdint>

#include "store/segment.h"

// The trade-offs between memory, misses and work.
namespace leasehold::store {

// With memory to spare, holes may be one part in this many of the log.
inline constexpr std::size_t kWasteDivisor = 16;
// In a full cache, a segment with this much in holes and stale copies is compacted before any item
// is evicted. Less would copy too much for what it gains.
inline constexpr std::size_t kWorthCompactingBytes = kSegmentBytes / 8;

// An evicted key is remembered while one in this many of the items follows it,
inline constexpr std::size_t kGhostDivisor = 2;
// and counts as just evicted while one in this many follows it out of its own queue.
inline constexpr std::size_t kJustEvictedDivisor = 16;

// The course of the AgeRatio. One change to it is kRatioSpeed parts in the number of items.
inline constexpr float kLowestAgeRatio = 1.0F / 16;
inline constexpr float kFirstAgeRatio = 1.0F / 8;
inline constexpr float kHighestAgeRatio = 4;
inline constexpr float kRatioSpeed = 16;
inline constexpr float kLargestRatioStep = 1.0F / 8;

// Reads in the first part in this many of an item's time in the small queue belong to the burst
// that brought it, and prove no reuse.
inline constexpr std::uint32_t kBurstDivisor = 4;

// A group's score gains this for a first read, and loses one for an unread eviction.
inline constexpr int kFirstReadScore = 4;
inline constexpr int kScoreLimit = 256;
// One key in this many enters the main queue whatever the score, so that the score can recover.
inline constexpr std::uint64_t kSampledOneIn = 32;

// Ages are kept by segment, so a segment is closed once its large values weigh this much.
inline constexpr std::size_t kSharedBytesPerSegment = 32 * kSegmentBytes;

// When nearly every item has been read, eviction would move the whole cache before it evicted one.
// So each byte moved is a debt, each byte evicted repays this many,
inline constexpr std::size_t kMovesPerEviction = 16;
// and each step of debt raises by one the frequency that an item needs to be spared.
inline constexpr std::size_t kDebtStepBytes = 8 * kSegmentBytes;

}  // namespace leasehold::store
