#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "follow/catalogue.h"
#include "follow/position.h"
#include "follow/settings.h"
#include "source/database.h"

namespace leasehold::follow {

// Another process streams from the slot. That may be a follower that has just died.
class SlotInUse : public source::Error {
 public:
  using source::Error::Error;
};

struct Slot {
  std::optional<std::uint64_t> user;  // The server process that streams from it.
  bool lost = false;                  // WAL that it needs has been removed.
  Lsn acknowledged = 0;
};

struct Publication {
  bool sends_every_change = false;
  std::size_t tables = 0;
  // Its comment: digests of the rules for which the slot holds all that the cache has not had.
  std::set<std::string> receipts;
};

struct Glance {
  Snapshot snapshot;
  Lsn flushed = 0;
};

// Whether `synchronous_standby_names` would let a connection of this name count as a standby.
[[nodiscard]] bool names_standby(std::string setting, std::string_view application);

// The follower's ordinary connection to the source. Every call may throw source::Error.
class Primary {
 public:
  // The settings must outlive this.
  explicit Primary(const Settings& settings);

  // Throws, with the remedy, unless the server's settings and the role allow following.
  void check();

  // Takes a fresh snapshot. Throws if the follower has come to count as a synchronous standby.
  [[nodiscard]] Glance glance();
  [[nodiscard]] std::uint64_t new_xid();
  [[nodiscard]] Lsn end_of_log();  // At or beyond every visible commit, flushed or not.
  [[nodiscard]] Catalogue catalogue() { return read_catalogue(*database_, settings_); }

  [[nodiscard]] std::optional<Slot> slot();
  [[nodiscard]] std::optional<Slot> unused_slot();  // Throws SlotInUse.
  void drop_slot();

  [[nodiscard]] std::optional<Publication> publication();
  void publish(const std::set<std::string>& tables, const std::optional<Publication>& existing);
  void keep_receipts(const std::set<std::string>& receipts);
  void drop_publication();

 private:
  void change(const std::string& statement);

  const Settings& settings_;
  std::unique_ptr<source::Database> database_;
};

}  // namespace leasehold::follow
