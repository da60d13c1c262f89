#include "follow/progress.h"

#include <algorithm>

namespace leasehold::follow {
namespace {

// Reports come several times a second, unless the follower is waiting for the source.
constexpr std::chrono::seconds kOldestReport{5};
constexpr std::chrono::seconds kLongestHealthyLag{10};

double in_seconds(Steady::duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

Steady::duration Progress::lag(Steady::time_point now) const {
  Steady::duration longest = feed.lag;
  for (const ServerStatus& server : servers) longest = std::max(longest, server.lag);
  return now - taken > kOldestReport ? longest + (now - taken) : longest;
}

std::string Progress::trouble(Steady::time_point now) const {
  if (!feed.trouble.empty()) return feed.trouble;
  if (now - taken > kOldestReport) return "the source is not answering";
  for (const ServerStatus& server : servers) {
    if (!server.failure.empty()) return server.failure;
    if (server.owed) return server.address + " is owed invalidations";
  }
  if (lag(now) <= kLongestHealthyLag) return {};
  return "the cache is " + std::to_string(lag(now) / std::chrono::seconds{1}) + " s behind";
}

void write_metrics(const Progress& progress, Steady::time_point now, monitor::Metrics& metrics) {
  const std::string family = "leasehold_follow_";
  const FeedStatus& feed = progress.feed;
  const auto gauge = [&](const char* name, const char* help, auto value) {
    metrics.gauge(family + name, help, static_cast<double>(value));
  };
  gauge("healthy", "1 while changes are reaching every server.", progress.trouble(now).empty());
  gauge("lag_seconds", "How long the cache has been behind the source.",
        in_seconds(progress.lag(now)));
  gauge("lag_bytes", "How much of the source's log is still to be dealt with.", feed.lag_bytes);
  gauge("spare", "1 while it waits for another follower to stop.", progress.is_spare);
  gauge("invisible_commits", "Commits that are streamed but not yet visible.", feed.invisible);

  const auto counter = [&](const char* name, const char* help, std::uint64_t value) {
    metrics.counter(family + name + "_total", help, static_cast<double>(value));
  };
  const auto total = [&](std::uint64_t ServerStatus::* count) {
    std::uint64_t sum = 0;
    for (const ServerStatus& server : progress.servers) sum += server.*count;
    return sum;
  };
  counter("transactions", "Transactions received.", feed.transactions);
  counter("rows", "Changed rows received.", feed.rows);
  counter("key_invalidations", "Keys invalidated, on each server.", total(&ServerStatus::keys));
  counter("prefix_invalidations", "Prefixes invalidated, on each server.",
          total(&ServerStatus::prefixes));
  counter("gaps", "Times that a server may have missed changes.",
          feed.gaps + total(&ServerStatus::restarts));
  counter("source_failures", "Streams that broke or could not start.", progress.source_failures);
  counter("cache_failures", "Requests that a server did not answer.",
          total(&ServerStatus::failures));

  if (!feed.unlogged.empty()) {
    metrics.declare(monitor::Metrics::Type::counter, family + "unlogged_changes_total",
                    "Transactions that cost a prefix, since the log did not name their rows.");
    for (const auto& [cause, name] : kUnloggedCauses) {
      metrics.sample({{"cause", name}}, static_cast<double>(feed.unlogged.at(cause)));
    }
  }

  const auto by_server = [&](const char* name, const char* help, auto value_of) {
    metrics.declare(monitor::Metrics::Type::gauge, family + name, help);
    for (const ServerStatus& server : progress.servers) {
      metrics.sample({{"server", server.address}}, static_cast<double>(value_of(server)));
    }
  };
  by_server("server_up", "1 while the server answers.",
            [](const ServerStatus& server) { return server.failure.empty(); });
  by_server("server_lag_seconds", "How long its oldest invalidation has been queued.",
            [](const ServerStatus& server) { return in_seconds(server.lag); });
  by_server("server_owed", "1 while it lacks changes that the source no longer keeps.",
            [](const ServerStatus& server) { return server.owed; });
}

}  // namespace leasehold::follow
