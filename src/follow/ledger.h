#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "follow/outbox.h"
#include "follow/primary.h"

namespace leasehold::follow {

// Finds and closes gaps: spans in which rows may have changed without the stream saying so.
//
// A rule is in step while the publication holds its receipt: a digest of the rule, its tables'
// shape, the source's history and the servers. A rule without one has its prefix invalidated, and
// gets it only when every server has acknowledged that. So no crash can make a gap be forgotten.
class Ledger {
 public:
  // The references must outlive this.
  Ledger(const Settings& settings, Primary& primary, const std::string& history);

  // Opens a gap for the rules that `catalogue` shows to be out of step, and returns their prefixes.
  // The slot and the publication must be complete by now.
  std::set<std::string> review(const Catalogue& catalogue, const Publication& publication);

  // Moves an open gap along. `position` is what may be acknowledged meanwhile.
  void advance(const Snapshot& snapshot, Outbox& outbox, Lsn position);

  [[nodiscard]] bool has_gap() const { return gap_.has_value(); }

 private:
  // A transaction that was open at the horizon may never be streamed, so the prefixes are
  // invalidated at once, and again when all of those have ended.
  enum class Stage { found, awaiting_transactions, awaiting_servers };
  struct Gap {
    Outdated prefixes;
    std::uint64_t horizon = 0;  // Above every transaction that had written when it was found.
    Stage stage = Stage::found;
  };

  [[nodiscard]] std::set<std::string> earned() const;

  const Settings& settings_;
  Primary& primary_;
  std::string surroundings_;
  std::vector<std::string> receipts_;  // For each rule, as of the last review.
  std::optional<Gap> gap_;
};

}  // namespace leasehold::follow
