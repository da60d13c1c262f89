#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "follow/postgres/catalogue.h"
#include "follow/postgres/position.h"
#include "follow/postgres/record.h"
#include "follow/settings.h"
#include "source/database.h"

namespace leasehold::follow::postgres {

// Read once for each connection, since it seldom changes.
struct ServerFacts {
  static constexpr int kWithFailoverSlots = 17;
  static constexpr int kWithGeneratedColumns = 18;

  int major_version = 0;
  bool is_replica = false;
  bool is_sql_ascii = false;
  std::string date_style;
  std::string last_crash;
  std::optional<std::string> max_slot_wal;  // Empty if there is no limit.
  bool has_free_slot = false;
  bool may_create = false;
  bool synchronises_slots = false;
  std::vector<std::string> faults;  // Of its settings and the role, each with its remedy.
};

struct Slot {
  std::optional<std::uint64_t> sender;  // The server process that streams from it.
  bool lost = false;                    // WAL that it needs has been removed.
  Lsn acknowledged = 0;
  bool fails_over = false;
  bool is_copy = false;  // Of a failover slot, on a replica. It cannot be dropped there.
};

struct Publication {
  bool sends_every_change = false;
  bool withholds_generated_columns = false;  // Which makes writes fail if an identity has one.
  bool is_owned = false;
  Record record;
};

struct PrimaryState {
  Snapshot snapshot;
  Lsn flushed = 0;
};

// Whether `synchronous_standby_names` would let a connection of this name count as a standby.
[[nodiscard]] bool names_standby(std::string setting, std::string_view application);

// The follower's ordinary connection to the source, which a pooler may share with others. Every
// call may throw source::Error, and throws source::Locked rather than wait for a lock.
class Primary {
 public:
  // The settings must outlive this.
  Primary(const Settings& settings, source::Access access);

  [[nodiscard]] const ServerFacts& facts() const { return facts_; }

  // Takes a fresh snapshot. Throws if the follower has come to count as a synchronous standby.
  [[nodiscard]] PrimaryState current_state();
  [[nodiscard]] std::uint64_t new_xid();
  [[nodiscard]] Lsn end_of_log();  // At or beyond every visible commit, flushed or not.
  [[nodiscard]] Catalogue catalogue() { return read_catalogue(*database_, settings_); }

  [[nodiscard]] bool is_being_restored();
  [[nodiscard]] bool are_writes_locked_out(const std::string& table);

  [[nodiscard]] std::optional<Slot> slot();
  [[nodiscard]] std::optional<Slot> unused_slot();  // Throws InUse.
  void drop_slot();

  [[nodiscard]] std::optional<Publication> publication();
  void create_publication();  // With no table.
  void set_publication_options();
  void publish(const std::string& table);
  void unpublish(const std::string& table);
  void unpublish_all();  // Needs no lock on a table.
  void keep(const Record& record);
  void drop_publication();

 private:
  [[nodiscard]] ServerFacts read_facts();
  [[nodiscard]] std::string publication_options() const;
  source::Row one_row(const std::string& query);
  void change(const std::string& statement);

  const Settings& settings_;
  std::unique_ptr<source::Database> database_;
  ServerFacts facts_;
};

}  // namespace leasehold::follow::postgres
