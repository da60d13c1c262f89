#include "lease/fill_history.h"

namespace leasehold::lease {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
// Once the samples are full. So each lasts a second or more, and few still wait for their fills.
constexpr std::int64_t kSampleIntervalMs = 32;
constexpr std::uint64_t kFingerprintMask = (1U << 22) - 1;
constexpr std::uint64_t kTimeMask = (std::uint64_t{1} << 40) - 1;

}  // namespace

bool FillHistory::note_miss(std::uint64_t hash, Instant now) {
  const std::uint64_t taken = samples_taken_.load(kRelaxed);
  const auto now_ms = static_cast<std::uint64_t>(now.time_since_epoch().count());
  if (taken >= samples_.size()) {
    const std::uint64_t latest_ms = samples_[(taken - 1) % samples_.size()].load(kRelaxed).at_ms;
    if (now_ms < latest_ms + kSampleIntervalMs) return false;
  }
  samples_[taken % samples_.size()].store({now_ms & kTimeMask, hash & kFingerprintMask, 1, 0},
                                          kRelaxed);
  samples_taken_.store(taken + 1, kRelaxed);
  return true;
}

void FillHistory::note_fill(std::uint64_t hash) {
  for (std::atomic<Sample>& place : samples_) {
    Sample sample = place.load(kRelaxed);
    if (sample.taken == 0 || sample.fingerprint != (hash & kFingerprintMask)) continue;
    sample.filled = 1;
    place.store(sample, kRelaxed);
  }
}

bool FillHistory::mostly_filled(Instant overdue_at) const {
  constexpr int kFilledForEachUnfilled = 9;
  int filled = 0;
  int unfilled = 0;
  for (const std::atomic<Sample>& place : samples_) {
    const Sample sample = place.load(kRelaxed);
    if (sample.filled != 0) {
      ++filled;
    } else if (sample.taken != 0 && Instant{Duration{sample.at_ms}} <= overdue_at) {
      ++unfilled;
    }
  }
  return filled >= kFilledForEachUnfilled && filled >= kFilledForEachUnfilled * unfilled;
}

}  // namespace leasehold::lease
