#include "follow/postgres/start.h"

#include <algorithm>

#include "follow/postgres/upkeep.h"

namespace leasehold::follow::postgres {
namespace {

[[noreturn]] void refuse(const std::vector<std::string>& faults) {
  std::string text;
  for (const std::string& fault : faults) text += (text.empty() ? "" : "\n") + fault;
  throw source::Error(text);
}

void warn_of_switchover(const Settings& settings, const Log& log, const FeedState& feed_state,
                        const Stream& stream, const Record& record, bool has_slot) {
  const std::uint64_t timeline = stream.history().timeline;
  // A record of format 1 has no timeline, but its slot stayed behind.
  const std::uint64_t former = record.timeline.value_or(has_slot ? timeline : 1);
  if (record.receipts.empty() || former == timeline) return;
  const std::string& address = feed_state.server_address;
  const bool is_known = !address.empty() && address != stream.server_address();
  log.warn("the primary has changed. If the former one comes back, " +
           abandoned_slot_warning(settings, is_known ? address : "it"));
}

// This process knows exactly how far it has acknowledged, unless another follower came between.
bool was_moved(const Slot& slot, const Record& record, const FeedState& feed_state) {
  const bool is_ours = feed_state.acknowledged && record == feed_state.record;
  return record.is_exceeded_by(slot.acknowledged) ||
         (is_ours && slot.acknowledged > *feed_state.acknowledged);
}

// Empty if the slot will do.
std::string reason_for_new_slot(const std::optional<Slot>& slot, bool published, Lsn flushed,
                                const FeedState& feed_state) {
  if (!slot) return "there is no slot";
  if (slot->lost) return "the slot has lost WAL to max_slot_wal_keep_size";
  if (!published) return "the slot's publication was dropped";
  if (feed_state.acknowledged > flushed) return "the source has gone back in time";
  if (feed_state.is_stuck) return "the stream cannot get past a change, so there is a gap";
  return {};
}

void create_publication(const Log& log, FeedState& feed_state, Primary& primary, bool has_slot) {
  const Catalogue catalogue = primary.catalogue();
  if (primary.is_being_restored()) {
    throw InUse("waiting for pg_restore, which may bring the publication back itself");
  }
  // After the first start, a fault in one table must not stop the following of the others.
  const bool is_first = !feed_state.acknowledged && !has_slot;
  if (!catalogue.faults.empty() && (is_first || catalogue.wanted.empty())) refuse(catalogue.faults);
  for (const std::string& risk : catalogue.risks) log.warn(risk);
  primary.create_publication();
  feed_state.made_everything = is_first;
}

}  // namespace

// Before the replication connection is tried, whose refusals name no remedy.
Primary connect_to_primary(const Settings& settings, const Log& log, const FeedState& feed_state) {
  Primary primary(settings, source::Access::read_write);
  const std::optional<Slot> slot = primary.unused_slot();
  std::vector<std::string> faults =
      obstacles(settings, primary.facts(), primary.publication(), slot.has_value());
  if (primary.facts().is_replica && slot) {
    if (feed_state.acknowledged && !slot->is_copy) {
      primary.drop_slot();
      log.warn("the source has become a replica: dropped its replication slot " + settings.name);
    } else if (auto fault = replica_slot_fault(settings, primary.facts(), *slot)) {
      faults.push_back(std::move(*fault));
    }
  }
  if (!faults.empty()) refuse(faults);
  return primary;
}

Lsn prepare_slot(const Settings& settings, const Log& log, FeedState& feed_state, Primary& primary,
                 Stream& stream, const std::stop_token& stop) {
  const Lsn flushed = primary.current_state().flushed;
  const std::optional<Slot> slot = primary.unused_slot();
  const std::optional<Publication> publication = primary.publication();
  const Record record = publication ? publication->record : Record{};
  warn_of_switchover(settings, log, feed_state, stream, record, slot.has_value());
  feed_state.server_address = stream.server_address();

  const std::string reason =
      reason_for_new_slot(slot, publication.has_value(), flushed, feed_state);
  const bool moved = slot && was_moved(*slot, record, feed_state);
  feed_state.record = reason.empty() && !moved ? record : Record{};
  const bool is_void_already = reason.empty() && record.is_exceeded_by(slot->acknowledged);
  if (feed_state.record != record && !is_void_already) primary.keep({});

  if (reason.empty()) {
    if (moved) {
      log.warn("the slot is beyond what was recorded, as if advanced or recreated: that is a gap");
    }
    if (primary.facts().major_version >= ServerFacts::kWithFailoverSlots && !slot->fails_over) {
      stream.make_slot_fail_over();
    }
    return slot->acknowledged;
  }

  // The stream can only use a publication that is older than its slot.
  if (!publication) create_publication(log, feed_state, primary, slot.has_value());
  if (slot) primary.drop_slot();
  feed_state.is_stuck = false;
  log.warn(reason + ": creating the replication slot " + settings.name +
           ". It retains WAL while no follower runs, and can fill the disk: when you stop for "
           "good, remove it with --drop");
  stream.create_slot(log, stop);
  return primary.slot().value_or(Slot{}).acknowledged;
}

}  // namespace leasehold::follow::postgres
