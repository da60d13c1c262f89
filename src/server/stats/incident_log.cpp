#include "server/stats/incident_log.h"

#include <fmt/core.h>

#include <utility>

#include "base/utc_timestamp.h"
#include "monitor/escape.h"

namespace leasehold::server {
namespace {

constexpr int kIncidentLinesPerMinute = 10;

std::string key_for_log(const Incident& incident) {
  constexpr std::size_t kLongest = 250;
  std::string text = monitor::printable(std::string_view{incident.key}.substr(0, kLongest));
  if (incident.key.size() > kLongest) text += "...";
  if (incident.database != 0) text += fmt::format(" in database {}", incident.database);
  return text;
}

}  // namespace

std::optional<std::string> IncidentLog::line_for(const Incident& incident, Instant now) {
  const std::scoped_lock lock{mutex_};
  if (now >= window_ends_) {
    window_ends_ = now + std::chrono::minutes{1};
    lines_in_window_ = 0;
  }
  if (lines_in_window_ == kIncidentLinesPerMinute) {
    ++left_out_;
    return std::nullopt;
  }
  ++lines_in_window_;
  std::string line = fmt::format(
      "stale set {} on {}: {} missed at {}, {} invalidated at +{} ms, the set came at +{} ms",
      incident.stopped ? "stopped" : "let in", key_for_log(incident),
      monitor::printable(incident.filler), utc_timestamp(incident.missed_unix),
      monitor::printable(incident.invalidator),
      (incident.invalidated_unix - incident.missed_unix).count(),
      (incident.set_unix - incident.missed_unix).count());
  if (left_out_ > 0) line += fmt::format(" ({} more were not logged)", std::exchange(left_out_, 0));
  return line;
}

}  // namespace leasehold::server
