#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "model/clock.h"
#include "model/report.h"

namespace leasehold::server {

// Words incidents for the log, ten a minute at most. Thread-safe.
class IncidentLog {
 public:
  // Nothing when over the rate; the next line then says how many were left out.
  [[nodiscard]] std::optional<std::string> line_for(const Incident& incident, Instant now);

 private:
  std::mutex mutex_;
  Instant window_ends_;  // All under mutex_.
  int lines_in_window_ = 0;
  std::uint64_t left_out_ = 0;
};

}  // namespace leasehold::server
