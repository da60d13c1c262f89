#include "follow/mysql/session.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "follow/mysql/start.h"

namespace leasehold::follow::mysql {
namespace {

constexpr std::chrono::seconds kWatchEvery{1};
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
      server_(inspect_server(primary_)),
      stream_(start_stream(settings, log, state, primary_, server_)),
      trail_(*state.trail),
      visibility_(primary_, trail_, settings.max_keys) {
  state_.lag.restart_at(server_.log_end->rank(), Steady::now());
}

bool Session::should_reconnect() const {
  return server_.variables.is_on("read_only") && Steady::now() - began_ > kStayOnReadOnly &&
         !trail_.translator.is_in_transaction();
}

std::vector<Event> Session::read(Steady::time_point deadline) {
  if (must_read_catalogue()) read_catalogue();
  if (Steady::now() >= next_watch_) watch_server();
  const bool drained = receive();
  visibility_.check();
  if (!trail_.due.empty()) retry_locked_tables();
  std::vector<Event> events = take_due();
  if (!events.empty()) return events;

  if (!trail_.pending.empty()) deadline = std::min(deadline, visibility_.next_check());
  if (drained) {
    stream_->wait_until(deadline);
  } else if (!visibility_.has_room()) {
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
    trail_.due.add_prefixes(rebuilt);
    count_unlogged(Unlogged::ddl, "a table was created anew without the log (see sql_log_bin)");
  }
  announce();
}

// Inside a transaction, the rest of its rows would lose their table map.
bool Session::must_read_catalogue() const {
  return trail_.tables.is_stale() && !trail_.translator.is_in_transaction();
}

void Session::read_catalogue() {
  auto [coverage, altered] = trail_.tables.read(primary_, server_.variables);
  trail_.due.add_prefixes(altered);
  trail_.translator.cover(std::move(coverage));
  announce();
}

// MariaDB logs DDL before it unlocks the table, so the reading that follows may have missed it.
// Keys that the old definition spelled then go out with the prefix that makes up for them.
void Session::retry_locked_tables() {
  if (!trail_.tables.has_locked()) return;
  trail_.tables.look_at_locked(primary_, server_.variables);
  if (must_read_catalogue()) read_catalogue();
}

// The server's, and then the tables'.
std::vector<std::string> Session::faults() const {
  std::vector<std::string> all = server_.faults;
  const std::vector<std::string>& of_tables = trail_.translator.coverage().faults;
  all.insert(all.end(), of_tables.begin(), of_tables.end());
  return all;
}

// Logs each fault and cost as it appears.
void Session::announce() {
  std::set<std::string> current;
  const auto is_new = [&](const std::string& line) {
    return current.insert(line).second && !state_.announced.contains(line);
  };
  for (const std::string& fault : faults()) {
    if (is_new(fault)) log_.warn(fault);
  }
  for (const std::string& cost : trail_.translator.coverage().costs) {
    if (is_new(cost)) log_.info("will " + cost);
  }
  state_.announced = std::move(current);
}

// Returns whether all that had arrived was read.
bool Session::receive() {
  for (std::size_t taken = 0; taken < kEventsPerRead && visibility_.has_room(); ++taken) {
    if (must_read_catalogue()) break;
    const std::optional<std::string> event = stream_->receive();
    if (!event) return true;
    std::optional<Transaction> transaction = trail_.translator.take(*event);
    if (!transaction) continue;
    ++state_.status.transactions;
    state_.status.rows += transaction->rows;
    for (const auto& [cause, what] : transaction->unlogged) count_unlogged(cause, what);
    if (!transaction->outdated.empty() || !transaction->ddl_targets.empty()) {
      visibility_.await(std::move(*transaction));
    }
  }
  return false;
}

void Session::count_unlogged(Unlogged cause, const std::string& what) {
  ++state_.status.unlogged[cause];
  Steady::time_point& next_warning = state_.next_warning[cause];
  if (Steady::now() < next_warning) return;
  next_warning = Steady::now() + kWarnEvery;
  log_.warn(what + ": invalidating prefixes instead of keys");
}

std::vector<Event> Session::take_due() {
  std::vector<Event> events;
  if (std::exchange(trail_.owes_gap, false)) {
    trail_.due.add_prefixes(all_of(settings_.rules));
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
  } else if (const std::vector<std::string> found = faults(); !found.empty()) {
    status.trouble = found.front();
  } else if (trail_.owes_gap || !delivery.covers(state_.latest_gap)) {
    status.trouble = "waiting for the servers to invalidate prefixes";
  } else {
    status.trouble.clear();
  }
}

}  // namespace leasehold::follow::mysql
