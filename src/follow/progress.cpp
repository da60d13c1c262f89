#include "follow/progress.h"

namespace leasehold::follow {

void write_metrics(const Progress& progress, monitor::Metrics& metrics) {
  const auto gauge = [&metrics](const std::string& name, const char* help, auto value) {
    metrics.gauge("leasehold_follow_" + name, help, static_cast<double>(value));
  };
  gauge("healthy", "1 while every change can reach the cache.", progress.trouble.empty());
  gauge("lag_seconds", "How long the cache has been behind the source.", progress.lag_seconds);
  gauge("lag_bytes", "WAL that is not yet acknowledged.", progress.lag_bytes);
  gauge("invisible_commits", "Commits that are streamed but not yet visible.", progress.invisible);

  const auto counter = [&metrics](const std::string& name, const char* help, std::uint64_t value) {
    metrics.counter("leasehold_follow_" + name + "_total", help, static_cast<double>(value));
  };
  counter("transactions", "Transactions received.", progress.transactions);
  counter("rows", "Changed rows received.", progress.rows);
  counter("key_invalidations", "Keys invalidated.", progress.keys);
  counter("prefix_invalidations", "Prefixes invalidated, on each server.", progress.prefixes);
  counter("gaps", "Times that the stream may have lacked changes.", progress.gaps);
  counter("source_failures", "Streams that broke or could not start.", progress.source_failures);
  counter("cache_failures", "Deliveries that a server did not acknowledge.",
          progress.cache_failures);
}

}  // namespace leasehold::follow
