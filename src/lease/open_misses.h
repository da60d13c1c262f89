#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/clock.h"

namespace leasehold::lease {

// An unseen lease: a plain read that missed.
struct Miss {
  enum class Kind : std::uint8_t {
    loading,
    // Django follows a refused `add` with a read that never fills. The refusal leaves a note,
    // and the miss that follows it is passive: protected, but nobody waits for it.
    refused_add,
    passive,
  };
  std::uint64_t hash = 0;
  std::uint64_t tick = 0;
  Instant at;
  Kind kind = Kind::loading;
};

// One connection's misses, at most one per key. Cheap to ask, since every hit does.
class OpenMisses {
 public:
  [[nodiscard]] std::optional<Miss> take(std::uint64_t hash) {
    if (count_ == 0) return std::nullopt;
    std::vector<Miss>& group = group_of(hash);
    const auto found = std::ranges::find(group, hash, &Miss::hash);
    if (found == group.end()) return std::nullopt;
    return remove(group, found);
  }

  // Returns the miss that had to be forgotten to make room, if any.
  [[nodiscard]] std::optional<Miss> add(const Miss& miss) {
    std::vector<Miss>& group = group_of(miss.hash);
    std::optional<Miss> forgotten;
    if (group.size() == kGroupSize) {
      forgotten = remove(group, group.begin());
      if (forgotten->kind != Miss::Kind::refused_add) {
        oldest_forgotten_ = std::min(oldest_forgotten_, forgotten->at);
      }
    }
    group.push_back(miss);
    ++count_;
    return forgotten;
  }

  [[nodiscard]] Instant oldest_forgotten() const { return oldest_forgotten_; }

  template <class Visit>
  void drain(Visit visit) {
    for (std::vector<Miss>& group : groups_) {
      while (!group.empty()) visit(remove(group, group.begin()));
    }
  }

 private:
  static constexpr std::size_t kGroupSize = 16;

  std::vector<Miss>& group_of(std::uint64_t hash) { return groups_[hash % groups_.size()]; }

  Miss remove(std::vector<Miss>& group, std::vector<Miss>::iterator place) {
    const Miss miss = *place;
    group.erase(place);
    --count_;
    return miss;
  }

  std::size_t count_ = 0;
  Instant oldest_forgotten_ = kNever;
  std::array<std::vector<Miss>, 16> groups_;  // Each oldest first.
};

}  // namespace leasehold::lease
