#include "follow/postgres/upkeep.h"

#include <map>

#include "follow/postgres/stream.h"

namespace leasehold::follow::postgres {
namespace {

void append(std::vector<std::string>& texts, const std::vector<std::string>& more) {
  texts.insert(texts.end(), more.begin(), more.end());
}

bool needs_options(const Publication& publication) {
  return !publication.sends_every_change || publication.withholds_generated_columns;
}

std::vector<std::string> actions(const Settings& settings, const ServerFacts& server,
                                 const std::optional<Publication>& publication,
                                 const std::optional<Slot>& slot, const Catalogue& catalogue) {
  std::vector<std::string> all;
  const std::string& name = settings.name;
  if (!publication) all.push_back("create the publication " + name);
  if (publication && needs_options(*publication)) {
    all.push_back("change the options of the publication " + name);
  }
  for (const std::string& table : catalogue.to_drop) all.push_back("unpublish the table " + table);
  for (const std::string& table : catalogue.to_add) all.push_back("publish the table " + table);

  const bool failover = server.major_version >= ServerFacts::kWithFailoverSlots;
  if (!slot || slot->lost || !publication) {
    all.push_back((slot ? "replace" : "create") + (" the replication slot " + name) +
                  (failover ? ", as a failover slot" : ""));
  } else if (failover && !slot->fails_over) {
    all.push_back("make the replication slot " + name + " a failover slot");
  }
  return all;
}

// Tries the replication connection too.
void add_gaps(Survey& survey, const Settings& settings, const ServerFacts& server,
              const Record& record, const Catalogue& catalogue) {
  Receipts receipts(settings, Stream(settings, server).history(), record);
  std::map<std::string, std::set<std::string>> servers;  // By prefix.
  for (const auto& [index, rule] : receipts.review(catalogue.shapes, {})) {
    servers[settings.rules[rule].key.prefix()].insert(settings.cache.servers[index]);
  }
  for (const auto& [prefix, addresses] : servers) {
    std::string action = "invalidate every key under " + prefix + " on";
    for (const std::string& address : addresses) action += " " + address;
    survey.actions.push_back(action);
  }
}

}  // namespace

std::vector<std::string> obstacles(const Settings& settings, const ServerFacts& server,
                                   const std::optional<Publication>& publication, bool has_slot) {
  std::vector<std::string> all = server.faults;
  if (!publication && !server.may_create) {
    all.emplace_back("the role needs CREATE on the database, to create its publication");
  }
  if (publication && !publication->is_owned) {
    all.push_back("the role must own the publication " + settings.name);
  }
  if (!has_slot && !server.has_free_slot) {
    all.emplace_back("every replication slot is taken: raise max_replication_slots");
  }
  return all;
}

std::vector<std::string> risks(const ServerFacts& server, const Catalogue& catalogue) {
  std::vector<std::string> all{
      server.max_slot_wal
          ? "while no follower runs, the slot retains WAL, up to max_slot_wal_keep_size = " +
                *server.max_slot_wal
          : "while no follower runs, the slot retains WAL without limit, and a full disk stops "
            "every write: set max_slot_wal_keep_size"};
  append(all, catalogue.risks);
  all.emplace_back(
      "PostgreSQL refuses SET UNLOGGED on a published table, and SET EXPRESSION on its virtual "
      "columns");
  return all;
}

Survey survey_source(const Settings& settings) {
  Primary primary(settings, source::Access::read_only);
  const ServerFacts& server = primary.facts();
  const std::optional<Publication> publication = primary.publication();
  const std::optional<Slot> slot = primary.slot();
  const Catalogue catalogue = primary.catalogue();

  Survey survey{actions(settings, server, publication, slot, catalogue), risks(server, catalogue),
                obstacles(settings, server, publication, slot.has_value())};
  if (server.is_replica && slot) {
    if (auto fault = replica_slot_fault(settings, server, *slot)) survey.faults.push_back(*fault);
  }
  append(survey.faults, catalogue.faults);
  const bool resumes =
      publication && slot && !slot->lost && !publication->record.is_exceeded_by(slot->acknowledged);
  try {
    if (server.faults.empty()) {
      add_gaps(survey, settings, server, resumes ? publication->record : Record{}, catalogue);
    }
  } catch (const source::Error& error) {
    survey.faults.emplace_back(error.what());
  }
  return survey;
}

Alignment align_publication(Primary& primary, const Publication& publication) {
  Alignment alignment{primary.catalogue()};
  const Catalogue& before = alignment.catalogue;
  bool changed = false;
  if (needs_options(publication)) {
    primary.set_publication_options();
    if (publication.sends_every_change) alignment.former_publication = before.shapes[0].publication;
    changed = true;
  }
  std::vector<std::string> undone;
  const auto attempt = [&](auto step, const std::string& table, const char* verb) {
    try {
      (primary.*step)(table);
      changed = true;
      return true;
    } catch (const source::Unavailable&) {
      throw;
    } catch (const source::Locked&) {
      undone.push_back(table + " will be " + verb + " once another session's lock on it is gone");
    } catch (const source::Error& error) {
      undone.push_back(table + " could not be " + verb + ": " + error.what());
    }
    return false;
  };
  for (const std::string& table : before.to_drop) {
    if (attempt(&Primary::unpublish, table, "unpublished")) continue;
    // Building the new key may take hours. Emptying the publication costs one gap for every rule.
    if (before.failing_writes.contains(table) && !primary.are_writes_locked_out(table)) {
      primary.unpublish_all();
      return align_publication(primary, {.sends_every_change = true});
    }
  }
  if (!before.to_add.empty() && primary.is_being_restored()) {
    undone.emplace_back("tables will be published once pg_restore has ended");
  } else {
    for (const std::string& table : before.to_add) attempt(&Primary::publish, table, "published");
  }
  if (changed) alignment.catalogue = primary.catalogue();
  append(alignment.catalogue.faults, undone);
  return alignment;
}

void drop_slot_and_publication(const Settings& settings, const Log& log) {
  Primary primary(settings, source::Access::read_write);
  const std::optional<Slot> slot = primary.unused_slot();
  if (slot && slot->is_copy) {
    throw source::Error(
        replica_slot_fault(settings, primary.facts(), *slot)
            .value_or("this replica's slot " + settings.name +
                      " is a copy that PostgreSQL keeps in "
                      "step: it needs no removing, and goes when the primary's does"));
  }
  if (slot) primary.drop_slot();
  log.info((slot ? "dropped the" : "there is no") + (" replication slot " + settings.name));
  if (primary.facts().is_replica) {
    return log.info("this is a replica: the publication is its primary's, and is left alone");
  }
  const bool has_publication = primary.publication().has_value();
  if (has_publication) primary.drop_publication();
  log.info((has_publication ? "dropped the" : "there is no") + (" publication " + settings.name));
}

std::optional<std::string> replica_slot_fault(const Settings& settings, const ServerFacts& server,
                                              const Slot& slot) {
  if (!slot.is_copy) return abandoned_slot_warning(settings, "this replica");
  if (server.synchronises_slots) return std::nullopt;
  return "this replica's copy of the slot " + settings.name + " retains all WAL from now on, and " +
         "PostgreSQL lets no one drop it: turn on sync_replication_slots here, or rebuild the "
         "replica";
}

std::string abandoned_slot_warning(const Settings& settings, const std::string& where) {
  return "the replication slot " + settings.name + " on " + where +
         " retains all WAL from now on, and can fill that server's disk: run leasehold follow "
         "--drop --name " +
         settings.name + " with it as the --source, while it is a replica";
}

}  // namespace leasehold::follow::postgres
