#include "follow/deliverer.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace leasehold::follow {

Deliverer::Deliverer(const Settings& settings, const Log& log, client::Client server)
    : settings_(settings),
      log_(log),
      address_(server.servers().front()),
      server_(std::move(server)),
      status_{.address = address_},
      thread_([this] { run(); }) {}

Deliverer::~Deliverer() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  posted_.notify_one();
}

std::size_t Deliverer::backpressure_keys() const {
  constexpr std::size_t kFewest = 4096;
  return std::max(settings_.max_keys, kFewest);
}

void Deliverer::post(Batch batch) {
  constexpr std::size_t kBursts = 4;  // A feed may yield this much more after has_room().
  {
    const std::scoped_lock lock(mutex_);
    highest_version_ = std::max(highest_version_, batch.version);
    queue_.add(std::move(batch));
    queue_.limit(status_.failure.empty() ? kBursts * backpressure_keys() : settings_.max_keys);
    if (!queue_.has_waiting()) return;
  }
  posted_.notify_one();
}

std::optional<bool> Deliverer::has_room() const {
  const std::scoped_lock lock(mutex_);
  if (!status_.failure.empty()) return std::nullopt;
  return queue_.waiting_keys() < backpressure_keys();
}

void Deliverer::report_delivery(DeliveryState& delivery, std::size_t index, Position latest,
                                Steady::time_point overdue) {
  std::unique_lock lock(mutex_);
  const Batch* const oldest = queue_.oldest();
  if (!oldest) return;
  const bool was_written_off = queue_.is_written_off();
  if (!was_written_off && oldest->since >= overdue) {
    delivery.waiting = std::min(delivery.waiting.value_or(oldest->first), oldest->first);
    return;
  }
  queue_.write_off(latest);
  for (const std::size_t rule : queue_.rules()) delivery.owed.insert({index, rule});
  lock.unlock();
  if (!was_written_off) {
    log_.warn(address_ + " no longer holds back the source's log: it is owed what it has missed");
  }
}

ServerStatus Deliverer::status(Steady::time_point now) const {
  const std::scoped_lock lock(mutex_);
  ServerStatus status = status_;
  if (const Batch* const oldest = queue_.oldest()) status.lag = now - std::min(oldest->since, now);
  status.owed = queue_.is_written_off();
  return status;
}

void Deliverer::run() {
  while (await_work()) {
    try {
      if (Steady::now() >= next_identity_check_) check_identity();
      deliver();
      succeeded();
    } catch (const client::Error& error) {
      failed(error.what());
    }
  }
}

// Returns false when it is time to stop.
bool Deliverer::await_work() {
  std::unique_lock lock(mutex_);
  posted_.wait_until(lock, next_identity_check_, [this] {
    return stopping_ || (status_.failure.empty() && queue_.has_waiting());
  });
  return !stopping_;
}

// Another machine may hold old values, and a restarted server has lost its floors and embargoes.
void Deliverer::check_identity() {
  const std::uint64_t restarts = server_.restarts();
  next_identity_check_ = Steady::now() + std::chrono::seconds{1};
  if (std::exchange(restarts_, restarts) == restarts) return;
  log_.warn(address_ + " has restarted or been replaced: invalidating every prefix there");
  Batch batch{.since = Steady::now()};
  batch.outdated.add_prefixes(all_of(settings_.rules));
  const std::scoped_lock lock(mutex_);
  batch.version = highest_version_;
  queue_.add(std::move(batch));  // Before every position, so it counts as written off.
  ++status_.restarts;
}

void Deliverer::deliver() {
  std::unique_lock lock(mutex_);
  const Batch* const batch = queue_.begin_sending();
  lock.unlock();
  if (batch) send(*batch);
}

void Deliverer::send(const Batch& batch) {
  constexpr std::size_t kMaxLongKeys = 1000;  // Of a rule. Each costs a round trip.
  std::set<std::string_view> prefixes;        // Rules may share one.
  for (const std::size_t rule : batch.outdated.prefixes()) {
    prefixes.insert(settings_.rules[rule].key.prefix());
  }
  std::vector<std::string> keys;
  for (const auto& [rule, of_rule] : batch.outdated.keys()) {
    std::set<std::string_view> long_keys;
    for (const std::string& key : of_rule) {
      if (server_.accepts_key(key)) {
        keys.push_back(key);
      } else {
        long_keys.insert(client::covering_prefix(key));
      }
    }
    if (long_keys.size() > kMaxLongKeys) long_keys = {settings_.rules[rule].key.prefix()};
    prefixes.merge(long_keys);
  }

  client::Invalidation how{.embargo = settings_.embargo};
  if (settings_.versions && batch.version > 0) how.version = batch.version;
  server_.invalidate_many(keys, how);
  for (const std::string_view prefix : prefixes) server_.invalidate_prefix(prefix, how);

  const std::scoped_lock lock(mutex_);
  status_.keys += keys.size();
  status_.prefixes += prefixes.size();
}

void Deliverer::succeeded() {
  backoff_.reset();
  std::unique_lock lock(mutex_);
  queue_.acknowledged();
  const bool was_failing = !std::exchange(status_.failure, {}).empty();
  lock.unlock();
  if (was_failing) log_.info(address_ + " is back and up to date");
}

void Deliverer::failed(const std::string& cause) {
  next_identity_check_ = Steady::now() + backoff_.next();
  std::unique_lock lock(mutex_);
  queue_.failed();
  queue_.limit(settings_.max_keys);
  ++status_.failures;
  const bool is_news = std::exchange(status_.failure, cause) != cause;
  lock.unlock();
  if (is_news) log_.warn(cause + "; retrying");
}

}  // namespace leasehold::follow
