#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lease/key_table.h"
#include "lease/share.h"
#include "model/clock.h"

namespace leasehold::lease {

// A plain read that missed and may yet fill.
struct OpenMiss {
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
  bool exclusive = false;  // Its fill is stopped if it is overtaken, so it is worth keeping.
};

// One connection's misses, at most one per key. Cheap to ask, since every hit does.
//
// The latest 256 or so are the connection's own. Older `exclusive` ones move to a table in a share
// that all connections use.
class OpenMisses {
 public:
  static constexpr std::size_t kMostOlder = 4096;

  [[nodiscard]] std::optional<OpenMiss> take(std::uint64_t hash) {
    if (count_ == 0) return std::nullopt;
    std::vector<OpenMiss>& group = group_of(hash);
    const auto found = std::ranges::find(group, hash, &OpenMiss::hash);
    if (found != group.end()) return remove(group, found);
    auto* const older = older_ ? older_->find({.hash = hash}) : nullptr;
    return older != nullptr ? std::optional{remove(*older)} : std::nullopt;
  }

  // Returns the miss that had to go to make room, if any. The share must be thread-safe.
  [[nodiscard]] std::optional<OpenMiss> add(const OpenMiss& miss, Share& share) {
    std::vector<OpenMiss>& group = group_of(miss.hash);
    std::optional<OpenMiss> displaced;
    if (group.size() == kGroupSize) displaced = keep_older(remove(group, group.begin()), share);
    group.push_back(miss);
    ++count_;
    return displaced;
  }

  // The oldest of those in the share, if it came before that time.
  [[nodiscard]] std::optional<OpenMiss> take_older(Instant before) {
    if (!older_ || older_->least_recently_used()->at >= before) return std::nullopt;
    return remove(*older_->least_recently_used());
  }

  template <class Visit>
  void drain(Visit visit) {
    for (std::vector<OpenMiss>& group : groups_) {
      while (!group.empty()) visit(remove(group, group.begin()));
    }
    while (older_) visit(remove(*older_->least_recently_used()));
  }

 private:
  static constexpr std::size_t kGroupSize = 16;

  std::vector<OpenMiss>& group_of(std::uint64_t hash) { return groups_[hash % groups_.size()]; }

  OpenMiss remove(std::vector<OpenMiss>& group, std::vector<OpenMiss>::iterator place) {
    const OpenMiss miss = *place;
    group.erase(place);
    --count_;
    return miss;
  }

  OpenMiss remove(KeyTable<OpenMiss>::Entry& entry) {
    const OpenMiss miss = static_cast<const OpenMiss&>(entry);
    older_->erase(entry);
    if (older_->size() == 0) older_.reset();
    --count_;
    return miss;
  }

  std::optional<OpenMiss> keep_older(const OpenMiss& miss, Share& share) {
    if (!miss.exclusive) return miss;
    const bool full = (older_ && older_->size() == kMostOlder) || share.full();
    if (full && !older_) return miss;
    if (!older_) older_ = std::make_unique<KeyTable<OpenMiss>>(share);
    older_->add({.hash = miss.hash}, miss);
    ++count_;
    return full ? std::optional{remove(*older_->least_recently_used())} : std::nullopt;
  }

  std::size_t count_ = 0;
  std::unique_ptr<KeyTable<OpenMiss>> older_;     // Null while it would be empty.
  std::array<std::vector<OpenMiss>, 16> groups_;  // Each oldest first.
};

}  // namespace leasehold::lease
