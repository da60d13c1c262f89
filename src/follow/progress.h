#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "follow/feed.h"
#include "monitor/metrics.h"

namespace leasehold::follow {

struct ServerStatus {
  std::string address;
  std::string failure;     // Empty if it answered last time.
  Steady::duration lag{};  // How long its oldest invalidation has been queued.
  bool owed = false;       // It lacks changes that the source has been told to forget.
  std::uint64_t keys = 0;  // Acknowledged.
  std::uint64_t prefixes = 0;
  std::uint64_t failures = 0;
  std::uint64_t restarts = 0;
};

struct Progress {
  Steady::time_point taken = Steady::now();
  FeedStatus feed{.trouble = "starting"};
  std::uint64_t source_failures = 0;
  std::vector<ServerStatus> servers;
  bool is_spare = false;

  // How long the server that is furthest behind has been so.
  [[nodiscard]] Steady::duration lag(Steady::time_point now) const;

  // Why changes may not be reaching every server. Empty when well.
  [[nodiscard]] std::string trouble(Steady::time_point now) const;
};

void write_metrics(const Progress& progress, Steady::time_point now, monitor::Metrics& metrics);

}  // namespace leasehold::follow
