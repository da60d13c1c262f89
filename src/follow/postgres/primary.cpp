#include "follow/postgres/primary.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "base/parse.h"
#include "follow/feed.h"

namespace leasehold::follow::postgres {
namespace {

std::optional<std::string> standby_fault(const std::string& setting, const std::string& name) {
  if (!names_standby(setting, name)) return std::nullopt;
  return "synchronous_standby_names = '" + setting +
         "' would count the follower as a standby, so that it and a commit could wait for each "
         "other: list the real standbys by name instead";
}

source::Options connection_options(source::Access access) {
  // The follower's own commits must not wait for an absent standby.
  return {.access = access,
          .settings = {{"synchronous_commit", "local"},
                       {"lock_timeout", source::kNoLockWait},
                       {"client_encoding", "UTF8"},
                       {"jit", "off"}}};
}

}  // namespace

bool names_standby(std::string setting, std::string_view application) {
  const auto is_punctuation = [](char c) { return c == '(' || c == ')' || c == ',' || c == '"'; };
  std::ranges::replace_if(setting, is_punctuation, ' ');
  std::istringstream words(setting);
  return std::any_of(std::istream_iterator<std::string>(words), {}, [&](const std::string& word) {
    return word == "*" || equal_ignoring_case(word, application);
  });
}

Primary::Primary(const Settings& settings, source::Access access)
    : settings_(settings),
      database_(source::open(settings.source, connection_options(access))),
      facts_(read_facts()) {}

source::Row Primary::one_row(const std::string& query) { return database_->query(query).at(0); }

// Recovery from a crash resets the statistics, which a clean restart keeps. Amazon RDS grants
// replication through a role instead of the attribute.
ServerFacts Primary::read_facts() {
  const source::Row row = one_row(R"(
    select current_setting('server_version_num')::int / 10000, pg_is_in_recovery(),
      current_setting('server_encoding'), current_setting('DateStyle'),
      extract(epoch from pg_stat_archiver.stats_reset),
      nullif(current_setting('max_slot_wal_keep_size'), '-1'),
      (select count(*) from pg_replication_slots) < current_setting('max_replication_slots')::int,
      has_database_privilege(current_database(), 'create'),
      current_setting('wal_level'), quote_ident(rolname),
      rolsuper or rolreplication or pg_has_role(to_regrole('rds_replication'), 'member'),
      current_setting('synchronous_standby_names'), current_setting('sync_replication_slots', true)
    from pg_roles, pg_stat_archiver where rolname = current_user)");
  ServerFacts facts{.major_version = static_cast<int>(parse_reported(*row[0])),
                    .is_replica = row[1] == "t",
                    .is_sql_ascii = row[2] == "SQL_ASCII",
                    .date_style = *row[3],
                    .last_crash = row[4].value_or(""),
                    .max_slot_wal = row[5],
                    .has_free_slot = row[6] == "t",
                    .may_create = row[7] == "t",
                    .synchronises_slots = row[12] == "on"};
  if (facts.is_replica) {
    facts.faults.emplace_back("the source is a replica: follow its primary instead");
  }
  if (row[8] != "logical") {
    facts.faults.push_back("wal_level is '" + *row[8] +
                           "': run ALTER SYSTEM SET wal_level = logical, then restart PostgreSQL");
  }
  if (row[10] != "t") {
    facts.faults.push_back("the role may not replicate: run ALTER ROLE " + *row[9] +
                           " REPLICATION");
  }
  if (auto fault = standby_fault(*row[11], settings_.name)) facts.faults.push_back(*fault);
  return facts;
}

PrimaryState Primary::current_state() {
  const source::Row row = one_row(R"(
    select pg_current_snapshot(), pg_current_wal_flush_lsn(),
      current_setting('synchronous_standby_names'))");
  if (const auto fault = standby_fault(*row[2], settings_.name)) throw source::Error(*fault);
  return {Snapshot(*row[0]), parse_lsn(*row[1])};
}

std::uint64_t Primary::new_xid() {
  return parse_reported(*one_row("select pg_current_xact_id()")[0]);
}

Lsn Primary::end_of_log() { return parse_lsn(*one_row("select pg_current_wal_insert_lsn()")[0]); }

bool Primary::is_being_restored() {
  return one_row(R"(
    select exists(select from pg_stat_activity
      where datname = current_database() and application_name = 'pg_restore'))")[0] == "t";
}

bool Primary::are_writes_locked_out(const std::string& table) {
  return !database_
              ->query(R"(
    select from pg_locks where relation = to_regclass($1) and granted
      and database = (select oid from pg_database where datname = current_database())
      and mode in ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock'))",
                      {table})
              .empty();
}

// Columns that older servers lack are read through JSON.
std::optional<Slot> Primary::slot() {
  const source::Rows rows = database_->query(R"(
    select plugin = 'pgoutput' and database = current_database(), active_pid, wal_status,
      coalesce(confirmed_flush_lsn, '0/0'), to_jsonb(slot)->>'failover', to_jsonb(slot)->>'synced'
    from pg_replication_slots slot where slot_name = $1)",
                                             {settings_.name});
  if (rows.empty()) return std::nullopt;
  const source::Row& row = rows.front();
  if (row[0] != "t") {
    throw source::Error("the replication slot " + settings_.name +
                        " serves another database or plugin: choose another --name");
  }
  return Slot{.sender = row[1] ? std::optional(parse_reported(*row[1])) : std::nullopt,
              .lost = row[2] == "lost",
              .acknowledged = parse_lsn(*row[3]),
              .fails_over = row[4] == "true",
              .is_copy = row[5] == "true" && facts_.is_replica};
}

std::optional<Slot> Primary::unused_slot() {
  const std::optional<Slot> found = slot();
  if (found && found->sender && !found->is_copy) {
    throw InUse("another follower is using the replication slot " + settings_.name +
                " (server process " + std::to_string(*found->sender) + ")");
  }
  return found;
}

void Primary::drop_slot() {
  database_->query("select pg_drop_replication_slot($1)", {settings_.name});
}

std::optional<Publication> Primary::publication() {
  const source::Rows rows = database_->query(R"(
    select puballtables, pubinsert and pubupdate and pubdelete and pubtruncate and not pubviaroot,
      to_jsonb(p)->>'pubgencols' = 'n', pg_has_role(pubowner, 'usage'),
      coalesce(obj_description(oid, 'pg_publication'), '')
    from pg_publication p where pubname = $1)",
                                             {settings_.name});
  if (rows.empty()) return std::nullopt;
  const source::Row& row = rows.front();
  if (row[0] == "t") {
    throw source::Error("the publication " + settings_.name +
                        " is FOR ALL TABLES, so it is not the follower's: choose another --name");
  }
  return Publication{row[1] == "t", row[2] == "t", row[3] == "t", Record::parse(*row[4])};
}

// Changes go out under each partition's own identity, and only then is its TRUNCATE sent.
std::string Primary::publication_options() const {
  const bool generated = facts_.major_version >= ServerFacts::kWithGeneratedColumns;
  return std::string("(publish = 'insert, update, delete, truncate', ") +
         (generated ? "publish_generated_columns = stored, " : "") +
         "publish_via_partition_root = false)";
}

void Primary::create_publication() {
  try {
    change("create publication " + settings_.name + " with " + publication_options());
  } catch (const source::Unavailable&) {
    throw;
  } catch (const source::Locked& error) {
    throw InUse(error.what());
  } catch (const source::Error&) {
    if (publication()) throw InUse("another follower has just created the publication");
    throw;
  }
}

void Primary::set_publication_options() {
  change("alter publication " + settings_.name + " set " + publication_options());
}

void Primary::publish(const std::string& table) {
  change("alter publication " + settings_.name + " add table only " + table);
}

void Primary::unpublish(const std::string& table) {
  change("alter publication " + settings_.name + " drop table only " + table);
}

// In one transaction, so that the stream never finds the publication missing.
void Primary::unpublish_all() {
  change("do $$ begin drop publication " + settings_.name + "; create publication " +
         settings_.name + " with " + publication_options() + "; end $$");
}

void Primary::keep(const Record& record) {
  change("comment on publication " + settings_.name + " is '" + record.text() + "'");
}

void Primary::drop_publication() { change("drop publication " + settings_.name); }

void Primary::change(const std::string& statement) {
  try {
    database_->query(statement);
  } catch (const source::Forbidden& error) {
    throw source::Error(error.what() + std::string("; to keep its publication, the role needs ") +
                        "CREATE on the database and must own the publication and its tables");
  }
}

}  // namespace leasehold::follow::postgres
