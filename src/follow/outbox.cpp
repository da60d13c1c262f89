#include "follow/outbox.h"

#include <algorithm>
#include <set>

namespace leasehold::follow {

Outbox::Outbox(const Settings& settings, const Log& log, Progress& progress)
    : settings_(settings), log_(log), progress_(progress), ring_(settings.cache) {
  client::Options options = settings.cache;
  options.invalidation_attempts = 1;
  for (const std::string& address : settings.cache.servers) {
    options.servers = {address};
    queues_.push_back({.address = address, .server = client::Client(options)});
  }
}

Outdated& Outbox::Queue::extend(Lsn from, Lsn to) {
  resume = outdated.empty() ? from : std::min(resume, from);
  version = outdated.empty() ? to : std::max(version, to);
  return outdated;
}

Outbox::Queue& Outbox::queue_for(const std::string& key) {
  return *std::ranges::find(queues_, ring_.server_for(key), &Queue::address);
}

void Outbox::post(const Outdated& outdated, Lsn resume, Lsn version) {
  for (const std::size_t rule : outdated.prefixes()) {
    for (Queue& queue : queues_) queue.extend(resume, version).add_prefix(rule);
  }
  for (const auto& [rule, keys] : outdated.keys()) {
    for (const std::string& key : keys) queue_for(key).extend(resume, version).add_key(rule, key);
  }
}

void Outbox::deliver() {
  for (Queue& queue : queues_) {
    if (!queue.outdated.empty() && Steady::now() >= queue.next_try) {
      try {
        send(queue);
      } catch (const client::Error& error) {
        ++progress_.cache_failures;
        if (queue.failure != error.what()) log_.warn(error.what() + std::string("; retrying"));
        queue.failure = error.what();
        queue.next_try = Steady::now() + queue.backoff.next();
      }
    }
    queue.outdated.limit(settings_.max_keys);
  }
}

void Outbox::send(Queue& queue) {
  client::Invalidation how;
  if (settings_.versions) how.version = queue.version;

  std::set<std::string> prefixes;  // Rules may share one.
  for (const std::size_t rule : queue.outdated.prefixes()) {
    prefixes.insert(settings_.rules[rule].key.prefix());
  }
  for (const std::string& prefix : prefixes) queue.server.invalidate_prefix(prefix, how);
  for (const auto& [rule, keys] : queue.outdated.keys()) queue.server.invalidate_many(keys, how);

  progress_.prefixes += prefixes.size();
  progress_.keys += queue.outdated.key_count();
  if (!queue.failure.empty()) log_.info(queue.address + " is back and up to date");
  queue.outdated = {};
  queue.failure.clear();
  queue.backoff.reset();
}

std::optional<Lsn> Outbox::resume() const {
  std::optional<Lsn> earliest;
  for (const Queue& queue : queues_) {
    if (!queue.outdated.empty()) earliest = std::min(earliest.value_or(queue.resume), queue.resume);
  }
  return earliest;
}

std::string Outbox::trouble() const {
  for (const Queue& queue : queues_) {
    if (!queue.failure.empty()) return queue.failure;
  }
  return {};
}

}  // namespace leasehold::follow
