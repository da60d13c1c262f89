#include "follow/postgres/session.h"

#include <algorithm>
#include <thread>

#include "follow/postgres/start.h"
#include "follow/postgres/upkeep.h"

namespace leasehold::follow::postgres {
namespace {

constexpr std::chrono::seconds kWatchEvery{1};
constexpr std::chrono::milliseconds kCheckGapsEvery{100};
constexpr std::chrono::seconds kLongestSilence{5};
constexpr std::size_t kMessagesPerRead = 4096;

}  // namespace

Session::Session(const Settings& settings, const Log& log, FeedState& feed_state,
                 const std::stop_token& stop)
    : settings_(settings),
      log_(log),
      feed_state_(feed_state),
      primary_(connect_to_primary(settings, log, feed_state)),
      stream_(settings, primary_.facts()),
      translator_(settings.rules, settings.max_keys,
                  prepare_slot(settings, log, feed_state, primary_, stream_, stop)),
      receipts_(settings, stream_.history(), feed_state.record),
      keeper_(primary_, log, feed_state.record, stream_.history().timeline),
      flushed_(primary_.current_state().flushed) {
  watch_catalogue();
  stream_.start();
  feed_state_.acknowledged = streamed();
  feed_state_.lag.restart_at(flushed_, Steady::now());
  log_.info("following " + source::redact(settings.source) + " from " + format_lsn(streamed()));
}

void Session::watch_catalogue() {
  const std::optional<Publication> publication = primary_.publication();
  if (!publication) throw source::Unavailable("the publication " + settings_.name + " was dropped");
  feed_state_.record = publication->record;

  auto [catalogue, former_publication] = align_publication(primary_, *publication);
  for (const std::string& fault : catalogue.faults) {
    if (std::ranges::find(faults_, fault) == faults_.end()) log_.warn(fault);
  }
  faults_ = catalogue.faults;
  open_gaps(receipts_.review(catalogue.shapes, Steady::now(), former_publication));
  if (catalogue.dates.style != primary_.facts().date_style) {
    throw source::Unavailable("the source's DateStyle has changed");
  }

  unfollowed_.merge(catalogue.unfollowed);
  std::erase_if(unfollowed_,
                [&](RelationId id) { return !catalogue.coverage.try_emplace(id).second; });
  translator_.cover(std::move(catalogue.coverage), std::move(catalogue.dates));
  next_catalogue_ = Steady::now() + kWatchEvery;
}

void Session::open_gaps(const Debts& debts) {
  if (debts.empty()) return;
  gaps_.open(debts, primary_.new_xid());
  next_gap_check_ = {};
  ++feed_state_.status.gaps;

  RuleSet rules;
  for (const Debt& debt : debts) rules.insert(debt.rule);
  log_.info(
      "a server may lack changes (a new slot, rule or server, a crash or failover, or an altered "
      "or unpublished table): invalidating every key under " +
      prefix_list(settings_.rules, rules));
}

std::vector<Event> Session::read(Steady::time_point deadline) {
  const bool drained = receive();
  if (Steady::now() >= next_catalogue_) watch_catalogue();
  std::vector<Event> events;
  yield_visible(events);
  yield_gaps(events);

  const Steady::duration left = deadline - Steady::now();
  if (!events.empty() || left <= Steady::duration::zero()) return events;
  if (!has_room()) {
    std::this_thread::sleep_for(visibility_pause_.next());
  } else if (drained) {
    stream_.wait(invisible_.empty() ? left : visibility_pause_.next());
  }
  return events;
}

// Returns whether all that had arrived was read.
bool Session::receive() {
  if (!has_room()) return false;
  for (std::size_t count = 0; count < kMessagesPerRead; ++count) {
    const std::optional<std::string_view> bytes = stream_.receive();
    if (count == 0) {
      if (bytes) last_heard_ = Steady::now();
      silence_ = Steady::now() - last_heard_;
    }
    if (!bytes) return true;
    const Message message = decode(*bytes);
    const auto* const relation = std::get_if<Relation>(&message);
    if (relation && !translator_.covers(relation->id)) watch_catalogue();
    if (std::optional<Transaction> transaction = translator_.take(message)) {
      ++feed_state_.status.transactions;
      feed_state_.status.rows += transaction->rows;
      if (!transaction->outdated.empty()) invisible_.push_back(std::move(*transaction));
    }
  }
  return false;
}

bool Session::has_room() const {
  std::size_t held = invisible_.size();
  for (const Transaction& transaction : invisible_) held += transaction.outdated.key_count();
  return held <= std::max(settings_.max_keys, kMessagesPerRead);
}

// A commit is streamed before it is visible. Invalidating then would let a reader take a valid
// lease, read the old row and cache it for good.
void Session::yield_visible(std::vector<Event>& events) {
  if (invisible_.empty()) return;
  const Snapshot snapshot = primary_.current_state().snapshot;
  const auto is_visible = [&](const Transaction& each) { return snapshot.sees(each.xid); };
  const auto first = std::ranges::find_if(invisible_, is_visible);
  if (first == invisible_.end()) return;

  const Position event{++feed_state_.events};
  in_flight_.push_back({event, first->resume});
  Changes changes;
  Lsn end = 0;
  for (Transaction& each : invisible_) {
    if (!is_visible(each)) continue;
    changes.outdated.merge(std::move(each.outdated));
    end = each.end;
  }
  events.push_back({event, end, std::move(changes)});
  std::erase_if(invisible_, is_visible);
  visibility_pause_.reset();
}

void Session::yield_gaps(std::vector<Event>& events) {
  if (!gaps_.needs_snapshot() || Steady::now() < next_gap_check_) return;
  next_gap_check_ = Steady::now() + kCheckGapsEvery;
  const Position event{++feed_state_.events};
  Debts due = gaps_.take_due(primary_.current_state().snapshot, event);
  if (!due.empty()) events.push_back({event, primary_.end_of_log(), Gap{std::move(due)}});
}

// This proves that both connections reach one server, so that its snapshots count.
void Session::watch_slot() {
  if (primary_.slot().value_or(Slot{}).sender != stream_.server_process()) {
    stream_.explain_end("the source no longer streams to this follower");
  }
  next_slot_check_ = Steady::now() + kWatchEvery;
}

void Session::acknowledge(const DeliveryState& delivery, bool is_last) {
  if (Steady::now() >= next_slot_check_) watch_slot();
  flushed_ = primary_.current_state().flushed;
  gaps_.close_delivered(delivery);
  const Lsn delivered = delivered_position(delivery);

  // A pair that is owed something, like a rule that is no longer followed, loses its receipt before
  // its changes are passed over.
  Debts debts = gaps_.debts();
  debts.insert(delivery.owed.begin(), delivery.owed.end());
  const bool is_recorded = keeper_.keep(receipts_.all_but(debts), delivered, is_last);
  if (is_recorded) feed_state_.acknowledged = delivered;
  stream_.acknowledge(*feed_state_.acknowledged);
  update_status(*feed_state_.acknowledged, !is_recorded);
}

Lsn Session::delivered_position(const DeliveryState& delivery) {
  while (!in_flight_.empty() && delivery.covers(in_flight_.front().event)) in_flight_.pop_front();
  Lsn delivered = invisible_.empty() ? streamed() : invisible_.front().resume;
  for (const InFlight& each : in_flight_) delivered = std::min(delivered, each.resume);
  return delivered;
}

void Session::update_status(Lsn position, bool is_held_back) {
  feed_state_.lag.source_at(flushed_, Steady::now());
  feed_state_.lag.cache_at(position);
  FeedStatus& status = feed_state_.status;
  status.lag_bytes = flushed_ - std::min(flushed_, position);
  status.invisible = invisible_.size();
  if (silence_ > kLongestSilence) {
    status.trouble = "the source's stream has fallen silent";
  } else if (is_held_back) {
    status.trouble = keeper_.refusal();
  } else if (!faults_.empty()) {
    status.trouble = faults_.front();
  } else if (gaps_.needs_snapshot()) {
    status.trouble = "waiting for transactions that began before the stream was complete";
  } else {
    status.trouble = gaps_.empty() ? "" : "waiting for the servers to invalidate prefixes";
  }
}

}  // namespace leasehold::follow::postgres
