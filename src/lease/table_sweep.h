#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lease/key_table.h"
#include "model/clock.h"

namespace leasehold::lease {

// One slice of background work on tables.
struct SweepStep {
  Instant now;
  std::uint64_t tick = 0;  // The shard's latest.
  // Tables that have not been swept since this tick take a whole slice, whatever their pace.
  std::uint64_t needed_tick = 0;
};

// Goes round a KeyTable at a pace set by the time alone: once in ten seconds, or faster if it is
// small.
class TableSweep {
 public:
  // The visitor may erase the entry that it is given. True when more is due already.
  template <class State, class Visit>
  bool step(KeyTable<State>& table, const SweepStep& step, Visit visit) {
    const auto elapsed_ms = static_cast<std::size_t>((step.now - last_step_).count());
    last_step_ = step.now;
    due_ += elapsed_ms * std::max(kLeastPerMs, size_at_start_ / kRoundMs + 1);
    due_ = std::min(due_, table.size() + 1);

    const std::size_t slice = swept_tick_ < step.needed_tick ? kSlice : std::min(due_, kSlice);
    due_ -= std::min(due_, slice);
    for (std::size_t left = slice; left > 0; --left) {
      if (auto* const entry = table.next_to_sweep()) {
        visit(*entry);
        continue;
      }
      swept_tick_ = table.size() == 0 ? step.tick : tick_at_start_;
      tick_at_start_ = step.tick;
      size_at_start_ = table.size();
      table.start_sweep();
      break;
    }
    return due_ >= kSlice;
  }

  // Every entry has been visited, touched or pinned since this tick.
  [[nodiscard]] std::uint64_t swept_tick() const { return swept_tick_; }

 private:
  static constexpr std::size_t kSlice = 256;
  static constexpr std::size_t kRoundMs = 10'000;
  static constexpr std::size_t kLeastPerMs = 2;

  Instant last_step_;
  std::size_t due_ = 0;
  std::size_t size_at_start_ = 0;
  std::uint64_t tick_at_start_ = 0;
  std::uint64_t swept_tick_ = 0;
};

}  // namespace leasehold::lease
