#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "lease/group_list.h"

namespace leasehold::lease {

// Applies to a GroupList for the groups that one shard meets, with the best claim that each has.
class GroupApplicant {
 public:
  explicit GroupApplicant(GroupList& list) : list_(&list) {}

  // Call it for each event of a group that is not yet listed. As GroupList::join.
  [[nodiscard]] std::shared_ptr<FillHistory> apply(std::string_view name, bool of_rule) {
    using enum GroupList::Claim;
    return list_->join(name, of_rule ? rule : proves_busy(name) ? busy : seen);
  }

 private:
  // An unlisted group, and how much more often it was met than the others in its place.
  struct Candidate {
    std::uint32_t fingerprint = 0;
    std::uint32_t lead = 0;
  };

  // A majority vote in each place: it finds any group with more than 1 in 256 of the unlisted
  // events.
  [[nodiscard]] bool proves_busy(std::string_view name) {
    constexpr std::uint32_t kBusyLead = 16;
    const std::size_t hash = std::hash<std::string_view>{}(name);
    const auto fingerprint = static_cast<std::uint32_t>(hash / candidates_.size());
    Candidate& candidate = candidates_[hash % candidates_.size()];
    if (candidate.lead == 0) candidate.fingerprint = fingerprint;
    candidate.fingerprint == fingerprint ? ++candidate.lead : --candidate.lead;
    if (candidate.lead < kBusyLead) return false;
    candidate = {};
    return true;
  }

  GroupList* list_;
  std::array<Candidate, 256> candidates_;
};

}  // namespace leasehold::lease
