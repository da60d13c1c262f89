#include "probe/report.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "monitor/escape.h"

namespace leasehold::probe {
namespace {

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::string seconds_text(Duration duration) {
  return (std::ostringstream() << in_seconds(duration)).str();
}

std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::optional<double> consistent_share(const client::Consistency& scale) {
  if (scale.samples == 0) return std::nullopt;
  return static_cast<double>(scale.samples - scale.inconsistent) /
         static_cast<double>(scale.samples);
}

// Rounded down, so that 100% means all.
std::string percent_text(std::optional<double> share) {
  if (!share) return "-";
  const double percent = std::floor(*share * 1e6 + 1e-6) / 1e4;
  return (std::ostringstream() << std::fixed << std::setprecision(4) << percent << '%').str();
}

}  // namespace

std::string describe(const client::StaleKey& stale, bool with_server) {
  const char* const fate = stale.repaired ? ", repaired" : stale.gone ? ", now gone" : "";
  return monitor::printable(stale.key) + " stale for at least " + seconds_text(stale.stale_for) +
         " s" + fate + (with_server ? ", on " + stale.server : "");
}

std::string one_line_summary(const client::ProbeReport& report) {
  std::string line =
      counted(report.stale_found, "stale key") + " in " + counted(report.checked, "check");
  const auto add = [&line](std::uint64_t count, const char* what) {
    if (count > 0) line += ", " + std::to_string(count) + " " + what;
  };
  add(report.repaired, "repaired");
  add(report.undecided, "still to be rechecked");
  add(report.skipped - std::min(report.unchecked, report.skipped), "skipped as fitting no check");
  add(report.unchecked, "that could not be checked");
  return line;
}

std::string as_text(const client::ProbeReport& report, bool with_servers) {
  std::ostringstream text;
  for (const client::StaleKey& stale : report.stale) text << describe(stale, with_servers) << '\n';
  if (!report.stale.empty()) text << '\n';
  const auto row = [&text](const auto& after, const auto& share, const auto& bad, const auto& all) {
    text << std::left << std::setw(10) << after << std::right << std::setw(10) << share
         << std::setw(12) << bad << std::setw(10) << all << '\n';
  };
  row("After", "Consistent", "Differing", "Samples");
  for (const client::Consistency& scale : report.consistency) {
    row(seconds_text(scale.after) + " s", percent_text(consistent_share(scale)), scale.inconsistent,
        scale.samples);
  }
  text << "\nSaw " << counted(report.seen, "key") << ": " << report.checked << " checked, "
       << report.skipped << " skipped, " << report.vanished << " gone before their turn"
       << (report.skipped > 0 ? ". The table says nothing of the skipped ones" : "");
  text << '\n' << one_line_summary(report) << '\n';
  return text.str();
}

std::string as_json(const client::ProbeReport& report) {
  using Json = nlohmann::ordered_json;
  Json keys = Json::array();
  Json details = Json::array();
  for (const client::StaleKey& stale : report.stale) {
    if (keys.empty() || keys.back() != stale.key) keys.push_back(stale.key);
    details.push_back({{"key", stale.key},
                       {"stale_for_seconds", in_seconds(stale.stale_for)},
                       {"repaired", stale.repaired},
                       {"gone", stale.gone},
                       {"server", stale.server}});
  }
  Json scales = Json::array();
  for (const client::Consistency& scale : report.consistency) {
    const std::optional<double> share = consistent_share(scale);
    scales.push_back({{"after_seconds", in_seconds(scale.after)},
                      {"consistent", share ? Json(*share) : Json()},
                      {"inconsistent", scale.inconsistent},
                      {"samples", scale.samples}});
  }
  const Json document{{"seen", report.seen},
                      {"checked", report.checked},
                      {"skipped", report.skipped},
                      {"unchecked", report.unchecked},
                      {"vanished", report.vanished},
                      {"undecided", report.undecided},
                      {"stale_found", report.stale_found},
                      {"repaired", report.repaired},
                      {"stale_keys", keys},
                      {"stale", details},
                      {"consistency", scales}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void write_metrics(const client::ProbeReport& report, monitor::Metrics& metrics) {
  const auto counter = [&metrics](const char* name, const char* help, std::uint64_t value) {
    metrics.counter(name, help, static_cast<double>(value));
  };
  counter("leasehold_probe_checks_total", "Samples compared with the source.", report.checked);
  counter("leasehold_probe_seen_total", "Samples drawn.", report.seen);
  counter("leasehold_probe_skipped_total", "Samples that were not compared.", report.skipped);
  counter("leasehold_probe_unchecked_total", "Samples that fit a check and could not be compared.",
          report.unchecked);
  counter("leasehold_probe_stale_found_total", "Mismatches that outlasted every recheck.",
          report.stale_found);
  counter("leasehold_probe_repaired_total", "Stale keys invalidated.", report.repaired);

  const auto by_scale = [&](const char* name, const char* help, auto field) {
    metrics.declare(monitor::Metrics::Type::counter, name, help);
    for (const client::Consistency& scale : report.consistency) {
      metrics.sample({{"after", seconds_text(scale.after)}}, static_cast<double>(scale.*field));
    }
  };
  by_scale("leasehold_probe_samples_total", "Samples whose state after so many seconds is known.",
           &client::Consistency::samples);
  by_scale("leasehold_probe_inconsistent_total", "Samples still differing after so many seconds.",
           &client::Consistency::inconsistent);

  double lingering = 0;
  Duration longest{};
  for (const client::StaleKey& stale : report.stale) {
    if (stale.gone) continue;
    ++lingering;
    longest = std::max(longest, stale.stale_for);
  }
  metrics.gauge("leasehold_probe_stale_keys", "Stale keys that are still cached.", lingering);
  metrics.gauge("leasehold_probe_longest_stale_seconds", "How long the oldest has been stale.",
                in_seconds(longest));
  metrics.gauge("leasehold_probe_undecided_keys", "Mismatches whose rechecks are still to come.",
                static_cast<double>(report.undecided));
}

}  // namespace leasehold::probe
