#include "drill/drill.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "drill/caches.h"
#include "drill/herd.h"
#include "drill/interruption.h"
#include "drill/story.h"
#include "drill/summary.h"
#include "drill/table.h"

namespace leasehold::drill {
namespace {

// One line for each strategy; on a terminal, a bar that fills and then vanishes.
class ProgressLine {
 public:
  ProgressLine(const Console& console, std::string label, Duration total)
      : console_(console), label_(std::move(label)), total_(total) {
    if (!console_.redraw) console_.progress << label_ << '\n' << std::flush;
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (console_.redraw) console_.progress << kErase << std::flush;
  }

  void show(Micros elapsed, std::size_t queries) const {
    if (!console_.redraw) return;
    constexpr std::int64_t kWidth = 24;
    const auto filled = std::clamp<std::int64_t>(elapsed * kWidth / total_, 0, kWidth);
    console_.progress << fmt::format("{}{:<22}[{:<{}}] {} queries", kErase, label_,
                                     std::string(filled, '#'), kWidth, queries)
                      << std::flush;
  }

 private:
  static constexpr const char* kErase = "\r\x1b[K";

  const Console& console_;
  std::string label_;
  Duration total_;
};

// A strategy that was asked for by name must run; any other may be left out, with the reason.
std::vector<client::Strategy> choose(const Settings& settings, const Caches& caches,
                                     std::vector<Omission>& omissions) {
  std::vector<client::Strategy> chosen;
  for (const client::Strategy strategy : kStrategies) {
    if (!settings.wants(strategy)) continue;
    const std::optional<std::string> obstacle = caches.obstacle(strategy);
    if (!obstacle) {
      chosen.push_back(strategy);
    } else if (settings.strategies.empty()) {
      omissions.push_back({strategy, *obstacle});
    } else {
      throw std::runtime_error(fmt::format("{} cannot run: {}", to_string(strategy), *obstacle));
    }
  }
  return chosen;
}

}  // namespace

bool Settings::wants(client::Strategy strategy) const {
  return strategies.empty() || std::ranges::count(strategies, strategy) > 0;
}

Outcome run(const Settings& settings, const Console& console) {
  const Workload& workload = settings.workload;
  validate(workload);
  const bool own_source = settings.source.empty();
  Outcome outcome{.workload = workload,
                  .source = own_source ? "SQLite in memory" : source::redact(settings.source)};

  const Interruption interruption;
  const std::string id = fmt::format("{:08x}", std::random_device{}());
  const Caches caches{settings, "leasehold-drill:" + id + ":", interruption, console.progress};
  outcome.cache = caches.description();
  const std::vector<client::Strategy> chosen = choose(settings, caches, outcome.omissions);
  Table table{own_source ? "sqlite::memory:" : settings.source, "leasehold_drill_" + id,
              workload.keys, console.progress};

  console.narration << describe_setting(outcome) << "\n\n";
  for (const client::Strategy strategy : {client::Strategy::plain, client::Strategy::leases}) {
    if (caches.obstacle(strategy)) continue;
    outcome.stories.push_back(
        play_stale_set(caches.target(strategy, "story"), table, console.narration));
  }

  console.narration << "The herd\n";
  for (const std::string& line : describe_workload(workload)) {
    console.narration << "  " << line << '\n';
  }
  console.narration << '\n' << std::flush;
  for (const client::Strategy strategy : chosen) {
    const ProgressLine line{console,
                            fmt::format("[{}/{}] {}", outcome.measurements.size() + 1,
                                        chosen.size(), to_string(strategy)),
                            workload.duration};
    outcome.measurements.push_back(run_herd(workload, caches.target(strategy, kHerdExperiment),
                                            table, [&](Micros elapsed, std::size_t queries) {
                                              interruption.check();
                                              line.show(elapsed, queries);
                                            }));
  }
  return outcome;
}

}  // namespace leasehold::drill
