#pragma once

#include <optional>
#include <string>
#include <vector>

#include "follow/feed.h"
#include "follow/postgres/primary.h"

// What the follower creates in PostgreSQL: surveying it, keeping it right, and removing it.
namespace leasehold::follow::postgres {

// Why a start cannot create or keep its publication and its slot.
[[nodiscard]] std::vector<std::string> obstacles(const Settings& settings,
                                                 const ServerFacts& server,
                                                 const std::optional<Publication>& publication,
                                                 bool has_slot);

[[nodiscard]] std::vector<std::string> risks(const ServerFacts& server, const Catalogue& catalogue);

[[nodiscard]] Survey survey_source(const Settings& settings);

struct Alignment {
  Catalogue catalogue;                            // Afterwards, with what could not be done yet.
  std::optional<std::string> former_publication;  // See Receipts::review.
};

// Changes only what differs from the rules, a table at a time, and leaves one that is locked for
// the next call.
[[nodiscard]] Alignment align_publication(Primary& primary, const Publication& publication);

// On a replica, only the slot.
void drop_slot_and_publication(const Settings& settings, const Log& log);

// Why a replica's slot will retain WAL for ever, and the remedy.
[[nodiscard]] std::optional<std::string> replica_slot_fault(const Settings& settings,
                                                            const ServerFacts& server,
                                                            const Slot& slot);

// What to tell the operator of a server that was the primary, and is or may become a replica.
[[nodiscard]] std::string abandoned_slot_warning(const Settings& settings,
                                                 const std::string& where);

}  // namespace leasehold::follow::postgres
