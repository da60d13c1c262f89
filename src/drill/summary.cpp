#include "drill/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/thousands.h"
#include "drill/glossary.h"
#include "drill/ranking.h"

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

// "a", "a and b", "a, b and c".
std::string listed(const std::vector<client::Strategy>& strategies) {
  std::string text;
  for (std::size_t index = 0; index < strategies.size(); ++index) {
    if (index > 0) text += index + 1 == strategies.size() ? " and " : ", ";
    text += to_string(strategies[index]);
  }
  return text;
}

template <typename Test>
std::vector<client::Strategy> strategies_where(const Outcome& outcome, Test test) {
  std::vector<client::Strategy> found;
  for (const Measurement& measurement : outcome.measurements) {
    if (std::invoke(test, measurement)) found.push_back(measurement.strategy);
  }
  return found;
}

bool escaped_by_chance(const Measurement& measurement) {
  return allows_stale_sets(measurement.strategy) && !measurement.was_stale();
}

}  // namespace

Cell staleness_cell(std::uint64_t count) {
  return {whole(count), count > 0 ? kStaleMark.name : ""};
}

Cells cells_of(const Outcome& outcome, const Measurement& measurement) {
  const std::optional<double> each = measurement.queries_per_invalidation();
  return {{{grouped(outcome.peak(measurement))},
           {whole(measurement.queries.size())},
           {each ? fmt::format("{:.2f}", *each) : "-", measurement.herded() ? kHerdMark.name : ""},
           staleness_cell(measurement.stale_reads),
           staleness_cell(measurement.keys_left_stale),
           {whole(measurement.fallbacks)},
           {in_milliseconds(measurement.p50)},
           {in_milliseconds(measurement.p99)}}};
}

std::vector<std::string_view> marks_of(const Outcome& outcome, const Measurement& measurement) {
  std::vector<std::string_view> marks;
  if (std::ranges::count(best_strategies(outcome), measurement.strategy) > 0) {
    marks.emplace_back("best");
  }
  if (measurement.was_stale()) marks.push_back(kStaleMark.name);
  if (measurement.herded()) marks.push_back(kHerdMark.name);
  if (measurement.cache_errors > 0) marks.emplace_back("errors");
  return marks;
}

std::string grouped(double number) { return with_commas(fmt::format("{:.0f}", number)); }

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

std::vector<std::string> describe_omissions(const Outcome& outcome) {
  std::vector<std::string> lines;
  lines.reserve(outcome.omissions.size());
  for (const auto& [strategy, reason] : outcome.omissions) {
    lines.push_back(fmt::format("{} was left out: {}.", to_string(strategy), reason));
  }
  return lines;
}

std::optional<std::string> describe_ranking(const Outcome& outcome) {
  if (outcome.measurements.size() < 2) return std::nullopt;
  const std::vector<client::Strategy> best = best_strategies(outcome);
  if (best.empty()) return "None was best: each had stale values or cache errors";
  return (best.size() == 1 ? "Best in this run: " : "Tied for best in this run: ") + listed(best);
}

std::vector<std::string> findings(const Outcome& outcome) {
  const auto stale = strategies_where(outcome, &Measurement::was_stale);
  const auto lucky = strategies_where(outcome, escaped_by_chance);
  const auto herded = strategies_where(outcome, &Measurement::herded);
  std::vector<std::string> lines;
  lines.push_back(stale.empty() ? "No stale value was seen."
                                : "Stale values got through under " + listed(stale) + '.');
  if (!lucky.empty()) {
    lines.push_back(listed(lucky) + " had none this time, but cannot prevent them.");
  }
  lines.push_back(herded.empty() ? "No herd was seen."
                                 : "Herds reached the source under " + listed(herded) + '.');
  if (const std::optional<double> ratio = outcome.peak_ratio()) {
    lines.push_back(
        fmt::format("The peak load of plain was {:.1f} times that of leases, a ratio that depends "
                    "on the workload.",
                    *ratio));
  }
  return lines;
}

std::vector<std::string> caveats(const Outcome& outcome) {
  std::vector<std::string> lines;
  if (outcome.promise_broken()) {
    lines.emplace_back("Leases let a stale value through, which they must never do.");
  }
  // A strategy whose readers were all occupied cannot notice a busy machine, so none is cleared.
  const auto disturbed = strategies_where(outcome, &Measurement::machine_was_busy);
  if (!disturbed.empty()) {
    const bool throughout = disturbed.size() == outcome.measurements.size();
    lines.push_back(
        fmt::format("The machine was too busy to keep time during {}. Any row may be off: run the "
                    "drill again on an idle one.",
                    throughout ? "the whole drill" : listed(disturbed)));
  }
  for (const Measurement& measurement : outcome.measurements) {
    if (measurement.cache_errors == 0) continue;
    lines.push_back(fmt::format(
        "{} met {}, so its row is not a fair one. The first: {}.", to_string(measurement.strategy),
        counted(measurement.cache_errors, "cache error"), measurement.first_cache_error));
  }
  return lines;
}

}  // namespace leasehold::drill
