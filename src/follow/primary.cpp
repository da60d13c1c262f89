#include "follow/primary.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "model/parse.h"

namespace leasehold::follow {
namespace {

constexpr std::string_view kCommentHeading = "Kept by leasehold follow. In step:";

// Changes go out under each partition's own identity, and only then is its TRUNCATE sent.
constexpr const char* kPublicationOptions =
    "(publish = 'insert, update, delete, truncate', publish_via_partition_root = false)";

std::set<std::string> words_of(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

bool names_standby(std::string setting, std::string_view application) {
  const auto is_punctuation = [](char c) { return c == '(' || c == ')' || c == ',' || c == '"'; };
  std::ranges::replace_if(setting, is_punctuation, ' ');
  return std::ranges::any_of(words_of(setting), [&](const std::string& word) {
    return word == "*" || equal_ignoring_case(word, application);
  });
}

Primary::Primary(const Settings& settings)
    : settings_(settings),
      database_(source::open(settings.source, {.access = source::Access::read_write})) {
  // The follower's own commits must not wait for an absent standby.
  database_->query("set synchronous_commit = local");
  database_->query("set client_encoding = 'UTF8'");
  database_->query("set jit = off");
}

void Primary::check() {
  // Amazon RDS grants replication through a role instead of the attribute.
  const source::Row facts = database_
                                ->query(R"(
    select current_setting('wal_level'), pg_is_in_recovery(), quote_ident(rolname),
      rolsuper or rolreplication or coalesce(pg_has_role(to_regrole('rds_replication'), 'member'), false)
    from pg_roles where rolname = current_user)")
                                .at(0);
  if (facts[1] == "t") throw source::Error("the source is a replica: follow its primary instead");
  if (facts[0] != "logical") {
    throw source::Error("wal_level is '" + *facts[0] +
                        "': run ALTER SYSTEM SET wal_level = logical, then restart PostgreSQL");
  }
  if (facts[3] != "t") {
    throw source::Error("the role may not replicate: run ALTER ROLE " + *facts[2] + " REPLICATION");
  }
}

Glance Primary::glance() {
  const source::Row facts = database_
                                ->query(R"(
    select pg_current_snapshot(), pg_current_wal_flush_lsn(),
      current_setting('synchronous_standby_names'))")
                                .at(0);
  if (names_standby(*facts[2], settings_.name)) {
    throw source::Error("synchronous_standby_names = '" + *facts[2] +
                        "' would count the follower as a standby, so that it and a commit could "
                        "wait for each other: list the real standbys by name instead");
  }
  return {Snapshot(*facts[0]), parse_lsn(*facts[1])};
}

std::uint64_t Primary::new_xid() {
  return parse_reported(*database_->query("select pg_current_xact_id()").at(0).at(0));
}

Lsn Primary::end_of_log() {
  return parse_lsn(*database_->query("select pg_current_wal_insert_lsn()").at(0).at(0));
}

std::optional<Slot> Primary::slot() {
  const source::Rows rows = database_->query(R"(
    select plugin = 'pgoutput' and database = current_database(), active_pid, wal_status,
      coalesce(confirmed_flush_lsn, '0/0')
    from pg_replication_slots where slot_name = $1)",
                                             {settings_.name});
  if (rows.empty()) return std::nullopt;
  const source::Row& facts = rows.front();
  if (facts[0] != "t") {
    throw source::Error("the replication slot " + settings_.name +
                        " serves another database or plugin: choose another --name");
  }
  Slot slot{.lost = facts[2] == "lost", .acknowledged = parse_lsn(*facts[3])};
  if (facts[1]) slot.user = parse_reported(*facts[1]);
  return slot;
}

std::optional<Slot> Primary::unused_slot() {
  const std::optional<Slot> found = slot();
  if (found && found->user) {
    throw SlotInUse("another follower is using the replication slot " + settings_.name +
                    " (server process " + std::to_string(*found->user) + ")");
  }
  return found;
}

void Primary::drop_slot() {
  database_->query("select pg_drop_replication_slot($1)", {settings_.name});
}

std::optional<Publication> Primary::publication() {
  const source::Rows rows = database_->query(R"(
    select pubinsert and pubupdate and pubdelete and pubtruncate and not pubviaroot,
      (select count(*) from pg_publication_rel where prpubid = p.oid),
      coalesce(obj_description(oid, 'pg_publication'), '')
    from pg_publication p where pubname = $1)",
                                             {settings_.name});
  if (rows.empty()) return std::nullopt;
  const source::Row& facts = rows.front();
  Publication publication{facts[0] == "t", parse_reported(*facts[1])};
  if (facts[2]->starts_with(kCommentHeading)) {
    publication.receipts = words_of(facts[2]->substr(kCommentHeading.size()));
  }
  return publication;
}

void Primary::publish(const std::set<std::string>& tables,
                      const std::optional<Publication>& existing) {
  std::string list;
  for (const std::string& table : tables) list += (list.empty() ? "only " : ", only ") + table;
  const std::string subject = " publication " + settings_.name;
  if (!existing) {
    return change("create" + subject + " for table " + list + " with " + kPublicationOptions);
  }
  if (!existing->sends_every_change) change("alter" + subject + " set " + kPublicationOptions);
  change("alter" + subject + " set table " + list);
}

void Primary::keep_receipts(const std::set<std::string>& receipts) {
  std::string comment(kCommentHeading);
  for (const std::string& receipt : receipts) comment += " " + receipt;
  change("comment on publication " + settings_.name + " is '" + comment + "'");
}

void Primary::drop_publication() { change("drop publication " + settings_.name); }

void Primary::change(const std::string& statement) {
  try {
    database_->query(statement);
  } catch (const source::Unavailable&) {
    throw;
  } catch (const source::Error& error) {
    throw source::Error(error.what() + std::string("; to keep its publication, the role needs ") +
                        "CREATE on the database and must own the publication and its tables");
  }
}

}  // namespace leasehold::follow
