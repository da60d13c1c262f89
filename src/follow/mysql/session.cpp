#include "follow/mysql/session.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "follow/mysql/start.h"

namespace leasehold::follow::mysql {
namespace {

constexpr std::chrono::seconds kWatchEvery{1};
constexpr std::chrono::milliseconds kRecheckEvery{100};
constexpr std::chrono::seconds kLongestSilence{5};
constexpr std::chrono::seconds kStayOnReadOnly{5};
constexpr std::chrono::minutes kWarnEvery{1};
constexpr std::size_t kEventsPerRead = 4096;

}  // namespace

Session::Session(const Settings& settings, const Log& log, FeedState& state)
    : settings_(settings),
      log_(log),
      state_(state),
      primary_(settings.source),
      stream_(start_stream(settings, log, state, primary_)),
      trail_(*state.trail),
      server_(inspect_server(primary_)) {
  state_.lag.restart_at(server_.log_end.value_or(LogPosition{}).rank(), Steady::now());
}

bool Session::should_reconnect() const {
  return server_.variables.is_on("read_only") && Steady::now() - began_ > kStayOnReadOnly &&
         !trail_.translator.is_in_transaction();
}

std::vector<Event> Session::read(Steady::time_point deadline) {
  if (must_read_catalogue()) read_catalogue();
  if (Steady::now() >= next_watch_) watch_server();
  watch_commits_before_start();
  const bool drained = receive();
  release_visible();
  std::vector<Event> events = take_due();
  if (!events.empty()) return events;

  if (!trail_.pending.empty()) deadline = std::min(deadline, next_visibility_check_);
  if (drained) {
    stream_->wait_until(deadline);
  } else if (!has_room()) {
    std::this_thread::sleep_until(deadline);
  }
  return events;
}

void Session::watch_server() {
  next_watch_ = Steady::now() + kWatchEvery;
  server_ = inspect_server(primary_);
  if (!server_.log_end) throw source::Error(server_.faults.front());
  if (server_.log_end->rank() < trail_.translator.position().rank()) {
    throw BrokenLog("the binary log has been reset");
  }
  state_.lag.source_at(server_.log_end->rank(), Steady::now());
  state_.status.lag_bytes = primary_.bytes_between(yielded_to(), *server_.log_end);
  const RuleSet rebuilt = trail_.tables.look(primary_, server_.variables, yielded_to().rank());
  if (!rebuilt.empty()) {
    outdate_prefixes(rebuilt);
    count_unlogged(Unlogged::ddl, "a table was created anew without the log (see sql_log_bin)");
  }
  announce();
}

void Session::outdate_prefixes(const RuleSet& rules) {
  for (const std::size_t rule : rules) trail_.due.add_prefix(rule);
}

// Inside a transaction, the rest of its rows would lose their table map.
bool Session::must_read_catalogue() const {
  return trail_.tables.is_stale() && !trail_.translator.is_in_transaction();
}

void Session::read_catalogue() {
  auto [coverage, altered] = trail_.tables.read(primary_, server_.variables);
  outdate_prefixes(altered);
  table_faults_ = coverage.faults;
  costs_ = coverage.costs;
  trail_.translator.cover(std::move(coverage));
  announce();
}

// Logs each fault and cost as it appears.
void Session::announce() {
  std::set<std::string> current;
  const auto is_new = [&](const std::string& line) {
    return current.insert(line).second && !state_.announced.contains(line);
  };
  for (const auto* const faults : {&server_.faults, &table_faults_}) {
    for (const std::string& fault : *faults) {
      if (is_new(fault)) log_.warn(fault);
    }
  }
  for (const std::string& cost : costs_) {
    if (is_new(cost)) log_.info("will " + cost);
  }
  state_.announced = std::move(current);
}

// The stream will not bring these commits, so the gap is repeated as they end.
void Session::watch_commits_before_start() {
  if ((trail_.unfinished_xa.empty() && !trail_.replica_was_awaited) ||
      Steady::now() < next_recheck_) {
    return;
  }
  next_recheck_ = Steady::now() + kRecheckEvery;
  const std::set<std::string> still = primary_.unfinished_xa();
  const auto has_ended = [&](const std::string& xid) { return !still.contains(xid); };
  if (std::erase_if(trail_.unfinished_xa, has_ended) > 0) trail_.owes_gap = true;

  if (!trail_.replica_was_awaited) return;
  const std::uint64_t visible = std::get<LogPosition>(primary_.visible()).rank();
  if (trail_.translator.groups().proven_by(visible) > std::get<LogPosition>(trail_.start).rank() ||
      !primary_.commits_await_replica()) {
    trail_.replica_was_awaited = false;
    trail_.owes_gap = true;
  }
}

// Returns whether all that had arrived was read.
bool Session::receive() {
  for (std::size_t taken = 0; taken < kEventsPerRead && has_room(); ++taken) {
    if (must_read_catalogue()) break;
    const std::optional<std::string> event = stream_->receive();
    if (!event) return true;
    std::optional<Transaction> transaction = trail_.translator.take(*event);
    if (!transaction) continue;
    ++state_.status.transactions;
    state_.status.rows += transaction->rows;
    for (const auto& [cause, what] : transaction->unlogged) count_unlogged(cause, what);
    if (!transaction->outdated.empty() || !transaction->ddl_targets.empty()) {
      trail_.pending.add(std::move(*transaction));
    }
  }
  return false;
}

bool Session::has_room() const {
  return !trail_.pending.awaits_schema() &&
         trail_.pending.weight() <= std::max(settings_.max_keys, kEventsPerRead);
}

void Session::count_unlogged(Unlogged cause, const std::string& what) {
  ++state_.status.unlogged[cause];
  Steady::time_point& next_warning = state_.next_warning[cause];
  if (Steady::now() < next_warning) return;
  next_warning = Steady::now() + kWarnEvery;
  log_.warn(what + ": invalidating prefixes instead of keys");
}

void Session::release_visible() {
  Pending& pending = trail_.pending;
  const Steady::time_point now = Steady::now();
  const bool is_due = pending.empty()
                          ? pending.has_repeats() && now >= next_visibility_check_ + kRecheckEvery
                          : now >= next_visibility_check_;
  if (!is_due) return;

  const std::size_t waiting = pending.size();
  Pending::Released released =
      std::visit([this](const auto& visible) { return release(visible); }, primary_.visible());
  trail_.due.merge(std::move(released.outdated));
  for (const TableName& table : released.ddl_targets) trail_.tables.explain(table);
  if (released.may_change_schema) trail_.tables.mark_stale();

  if (pending.size() < waiting || waiting == 0) visibility_pause_.reset();
  next_visibility_check_ = now + visibility_pause_.next();
}

Pending::Released Session::release(const GtidSet& executed) {
  Pending::Released released;
  trail_.pending.release(
      [&](const Transaction& each) { return !each.gtid || executed.contains(*each.gtid); },
      released);
  return released;
}

Pending::Released Session::release(const LogPosition& visible) {
  const Translator& translator = trail_.translator;
  std::set<std::string> unfinished;
  if (trail_.pending.has_xa_commit()) unfinished = primary_.unfinished_xa();
  const auto ends_by = [&](std::uint64_t rank) {
    return [&, rank](const Transaction& each) {
      // An xid that is prepared again has finished its earlier commit.
      const bool is_committing = unfinished.contains(each.xid) && !translator.is_prepared(each.xid);
      return each.end <= rank && !is_committing;
    };
  };
  Pending::Released released;
  trail_.pending.release(ends_by(translator.groups().proven_by(visible.rank())), released);
  // Reading on would show whether a commit set the position. If none did, or reading cannot go on,
  // the proof may have to wait for a later commit, and the keys should not.
  if (visible.rank() <= translator.position().rank() || !has_room()) {
    trail_.pending.release_early(ends_by(visible.rank()), released);
  }
  return released;
}

std::vector<Event> Session::take_due() {
  std::vector<Event> events;
  if (std::exchange(trail_.owes_gap, false)) {
    outdate_prefixes(all_of(settings_.rules));
    state_.latest_gap = Position{state_.events + 1};
  }
  if (!trail_.due.empty()) {
    events.push_back({Position{++state_.events}, 0, Changes{std::exchange(trail_.due, {})}});
  }
  return events;
}

const LogPosition& Session::yielded_to() const {
  return trail_.pending.empty() ? trail_.translator.position() : trail_.pending.oldest().start;
}

void Session::update_status(const DeliveryState& delivery) {
  state_.lag.source_at(trail_.translator.position().rank(), Steady::now());
  state_.lag.cache_at(yielded_to().rank());
  FeedStatus& status = state_.status;
  status.invisible = trail_.pending.size();
  if (stream_->silence() > kLongestSilence) {
    status.trouble = "the source's stream has fallen silent";
  } else if (!server_.faults.empty()) {
    status.trouble = server_.faults.front();
  } else if (!table_faults_.empty()) {
    status.trouble = table_faults_.front();
  } else if (trail_.owes_gap || !delivery.covers(state_.latest_gap)) {
    status.trouble = "waiting for the servers to invalidate prefixes";
  } else {
    status.trouble.clear();
  }
}

}  // namespace leasehold::follow::mysql
