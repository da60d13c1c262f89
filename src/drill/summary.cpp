#include "drill/summary.h"

#include <fmt/format.h>

namespace leasehold::drill {
namespace {

std::string spelled(Duration time) {
  return time.count() % 1000 == 0 ? fmt::format("{} s", time.count() / 1000)
                                  : fmt::format("{} ms", time.count());
}

std::string whole(std::uint64_t number) { return grouped(static_cast<double>(number)); }

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", whole(number), noun, number == 1 ? "" : "s");
}

std::string in_milliseconds(Micros time) {
  return fmt::format("{:.1f}", static_cast<double>(time.count()) / 1000);
}

}  // namespace

Cells cells_of(const Outcome& outcome, const Measurement& measurement) {
  const std::optional<double> each = measurement.queries_per_invalidation();
  return {std::string(to_string(measurement.strategy)),
          grouped(outcome.peak(measurement)),
          whole(measurement.queries.size()),
          each ? fmt::format("{:.2f}", *each) : "-",
          whole(measurement.stale_reads),
          whole(measurement.keys_left_stale),
          whole(measurement.fallbacks),
          in_milliseconds(measurement.p50),
          in_milliseconds(measurement.p99)};
}

std::string grouped(double number) {
  std::string digits = fmt::format("{:.0f}", number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string title_of(const Story& story) {
  return story.strategy == client::Strategy::leases ? "The same steps, with leases"
                                                    : "The stale set, without leases";
}

std::string describe_setting(const Outcome& outcome) {
  return fmt::format("Cache: {}. Source: {}.", outcome.cache, outcome.source);
}

std::vector<std::string> describe_workload(const Workload& workload) {
  const Duration never{0};
  std::vector<std::string> lines{
      fmt::format("{} a second on {}, for {} with each strategy{}.",
                  counted(workload.read_rate, "read"), counted(workload.keys, "key"),
                  spelled(workload.duration),
                  workload.random_arrivals ? ", arriving at random" : ""),
      fmt::format("{}, and a query takes {}.",
                  workload.write_every == never
                      ? "No key is written"
                      : "Each key is written every " + spelled(workload.write_every),
                  spelled(workload.query_time))};
  if (workload.stall_every != never) {
    lines.push_back(fmt::format("Every {} a filler stalls for {}.", spelled(workload.stall_every),
                                spelled(workload.stall_for)));
  }
  if (workload.kill_every != never) {
    lines.push_back(fmt::format("Every {} a filler is killed.", spelled(workload.kill_every)));
  }
  return lines;
}

std::vector<std::string> conclusion(const Outcome& outcome) {
  const std::optional<double> ratio = outcome.peak_ratio();
  if (!ratio) return {};
  return {fmt::format("Plain look-aside served {}; leases served {}.",
                      counted(outcome.find(client::Strategy::plain)->stale_reads, "stale read"),
                      whole(outcome.find(client::Strategy::leases)->stale_reads)),
          fmt::format("Its peak load on the source was {:.1f} times theirs. That ratio depends on "
                      "the workload.",
                      *ratio)};
}

std::vector<std::string> caveats(const Outcome& outcome) {
  std::vector<std::string> lines;
  lines.reserve(outcome.omissions.size());
  for (const auto& [strategy, reason] : outcome.omissions) {
    lines.push_back(fmt::format("{} was left out: {}.", to_string(strategy), reason));
  }
  std::vector<std::string_view> disturbed;
  for (const Measurement& measurement : outcome.measurements) {
    if (measurement.machine_was_busy) disturbed.push_back(to_string(measurement.strategy));
    if (measurement.cache_errors == 0) continue;
    lines.push_back(fmt::format(
        "{} met {}, so its row is not a fair one. The first: {}.", to_string(measurement.strategy),
        counted(measurement.cache_errors, "cache error"), measurement.first_cache_error));
  }
  if (!disturbed.empty()) {
    lines.push_back(fmt::format(
        "The machine was too busy to keep time during {}: expect other figures on an idle one.",
        fmt::join(disturbed, ", ")));
  }
  return lines;
}

}  // namespace leasehold::drill
