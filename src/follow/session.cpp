#include "follow/session.h"

#include <algorithm>
#include <thread>

namespace leasehold::follow {
namespace {

constexpr std::chrono::milliseconds kAcknowledgeEvery{100};
constexpr std::chrono::seconds kReadCatalogueEvery{1};
constexpr std::size_t kMessagesPerStep = 4096;

template <class Strings>
std::string joined(const Strings& strings, std::string_view separator) {
  std::string text;
  for (const std::string& each : strings) text.append(text.empty() ? "" : separator).append(each);
  return text;
}

// Before the replication connection is tried, whose refusals name no remedy.
Primary checked_primary(const Settings& settings) {
  Primary primary(settings);
  primary.check();
  return primary;
}

}  // namespace

Session::Session(const Settings& settings, const Log& log, Memory& memory,
                 const std::stop_token& stop)
    : settings_(settings),
      log_(log),
      memory_(memory),
      outbox_(settings, log, memory.progress),
      primary_(checked_primary(settings)),
      stream_(settings),
      ledger_(settings, primary_, stream_.history()),
      translator_(settings.rules, settings.max_keys, prepare(stop)) {
  stream_.start();
  watch_catalogue();
  memory_.acknowledged = translator_.position();
  memory_.lag.restart_at(primary_.glance().flushed, Steady::now());
  log_.info("following " + source::redact(settings.source) + " from " +
            format_lsn(translator_.position()));
}

// Returns where the stream will start.
Lsn Session::prepare(const std::stop_token& stop) {
  const Lsn flushed = primary_.glance().flushed;
  const std::optional<Slot> slot = primary_.unused_slot();
  const bool published = primary_.publication().has_value();
  const Catalogue catalogue = primary_.catalogue();
  // Once it has begun, a fault in one table must not stop the following of the others.
  if (!catalogue.faults.empty() && !(memory_.acknowledged && published)) {
    throw source::Error(joined(catalogue.faults, "\n"));
  }

  std::string gap;
  if (!slot) {
    gap = "there is no slot";
  } else if (slot->lost) {
    gap = "the slot has lost WAL to max_slot_wal_keep_size";
  } else if (!published) {
    gap = "the slot's publication was dropped";
  } else if (memory_.acknowledged > flushed) {
    gap = "the source has gone back in time";
  } else {
    return slot->acknowledged;
  }

  // The stream can only use a publication that is older than its slot.
  if (published) primary_.keep_receipts({});
  if (slot) primary_.drop_slot();
  if (!published) primary_.publish(catalogue.tables, std::nullopt);
  log_.warn(gap + ": creating the replication slot " + settings_.name +
            ". It retains WAL while no follower runs, and can fill the disk: when you stop for "
            "good, remove it with --drop");
  stream_.create_slot(log_, stop);
  return primary_.slot().value_or(Slot{}).acknowledged;
}

void Session::watch_catalogue() {
  next_catalogue_ = Steady::now() + kReadCatalogueEvery;
  // This also proves that both connections reach one server, so that its snapshots count.
  if (primary_.slot().value_or(Slot{}).user != stream_.server_process()) {
    throw source::Unavailable("the source no longer streams to this follower");
  }
  const std::optional<Publication> publication = primary_.publication();
  if (!publication) throw source::Unavailable("the publication " + settings_.name + " was dropped");

  Catalogue catalogue = primary_.catalogue();
  const bool complete = publication->sends_every_change && catalogue.all_published &&
                        publication->tables == catalogue.tables.size();
  if (!complete && catalogue.faults.empty()) {
    primary_.publish(catalogue.tables, publication);
    catalogue = primary_.catalogue();
  }
  if (catalogue.faults != faults_) {
    for (const std::string& fault : catalogue.faults) log_.warn(fault);
    faults_ = catalogue.faults;
  }
  if (const auto prefixes = ledger_.review(catalogue, *publication); !prefixes.empty()) {
    ++memory_.progress.gaps;
    log_.info(
        "the stream may lack changes (a new slot, timeline, rule or server, or an altered "
        "table): invalidating every key under " +
        joined(prefixes, " and "));
  }
  translator_.cover(std::move(catalogue.coverage));
}

bool Session::step() {
  const bool drained = receive();
  invalidate_visible();
  outbox_.deliver();
  if (Steady::now() >= next_catalogue_) watch_catalogue();
  const Steady::duration until_due = next_acknowledgement_ - Steady::now();
  if (until_due <= Steady::duration::zero()) {
    acknowledge();
    return true;
  }
  if (!has_room()) {
    std::this_thread::sleep_for(visibility_pause_.next());
  } else if (drained) {
    stream_.wait(invisible_.empty() ? until_due : visibility_pause_.next());
  }
  return false;
}

// Returns whether all that had arrived was read.
bool Session::receive() {
  if (!has_room()) return false;
  for (std::size_t count = 0; count < kMessagesPerStep; ++count) {
    const std::optional<std::string_view> bytes = stream_.receive();
    if (!bytes) return true;
    const Message message = decode(*bytes);
    const auto* const relation = std::get_if<Relation>(&message);
    if (relation && !translator_.covers(relation->id)) watch_catalogue();
    if (std::optional<Transaction> transaction = translator_.take(message)) {
      ++memory_.progress.transactions;
      memory_.progress.rows += transaction->rows;
      if (!transaction->outdated.empty()) invisible_.push_back(std::move(*transaction));
    }
  }
  return false;
}

bool Session::has_room() const {
  std::size_t held = invisible_.size();
  for (const Transaction& transaction : invisible_) held += transaction.outdated.key_count();
  return held <= std::max(settings_.max_keys, kMessagesPerStep);
}

// A commit is streamed before it is visible. Invalidating then would let a reader take a valid
// lease, read the old row and cache it for good.
void Session::invalidate_visible() {
  if (invisible_.empty()) return;
  const Snapshot snapshot = primary_.glance().snapshot;
  const auto visible = [&](const Transaction& each) { return snapshot.sees(each.xid); };
  for (const Transaction& each : invisible_) {
    if (visible(each)) outbox_.post(each.outdated, each.resume, each.end);
  }
  if (std::erase_if(invisible_, visible) > 0) visibility_pause_.reset();
}

Lsn Session::delivered() const {
  const Lsn posted = invisible_.empty() ? translator_.position() : invisible_.front().resume;
  return std::min(posted, outbox_.resume().value_or(posted));
}

void Session::acknowledge() {
  const Glance glance = primary_.glance();
  ledger_.advance(glance.snapshot, outbox_, delivered());
  const Lsn position = delivered();
  memory_.acknowledged = position;
  stream_.acknowledge(position);

  const Steady::time_point now = Steady::now();
  next_acknowledgement_ = now + kAcknowledgeEvery;
  memory_.lag.source_at(glance.flushed, now);
  memory_.lag.cache_at(position);
  Progress& progress = memory_.progress;
  progress.lag_bytes = glance.flushed - std::min(glance.flushed, position);
  progress.invisible = invisible_.size();
  progress.trouble = faults_.empty() ? outbox_.trouble() : faults_.front();
  if (progress.trouble.empty() && ledger_.has_gap()) {
    progress.trouble = "waiting for transactions that began before the stream was complete";
  }
}

}  // namespace leasehold::follow
