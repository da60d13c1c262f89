#include "monitor/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "monitor/escape.h"

namespace leasehold::monitor {
namespace {

constexpr std::string_view kChoiceOfMode =
    "Choose “exclusive” if each connection serves one caller (PHP, Django), and “pooled-strict” "
    "behind a pool (Rails, Node, Go). Keep sessions, locks and counters under “off”.";

std::uint64_t let_in(const PrefixReport& report) {
  return report.stale_sets - std::min(report.stale_sets, report.stale_sets_stopped);
}

bool is_guarded(const PrefixReport& report) { return enforces(report.guard); }

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return fmt::format("{} {}", digits, count == 1 ? one : many);
}

std::string ago(Duration elapsed) {
  const std::uint64_t seconds = elapsed.count() / 1000;
  if (seconds < 10) return "just now";
  if (seconds < 120) return counted(seconds, "second", "seconds") + " ago";
  if (seconds < 7200) return counted(seconds / 60, "minute", "minutes") + " ago";
  return counted(seconds / 3600, "hour", "hours") + " ago";
}

std::string keys_under(const std::string& prefix) {
  return prefix.empty() ? "keys with no listed prefix" : "“" + printable(prefix) + "”";
}

// A prefix that has to be escaped would not match if pasted, so the flag is offered instead.
std::string setting_for(const std::string& prefix, std::string_view name, std::string_view value) {
  if (prefix.empty() || printable(prefix) != prefix) return fmt::format("--{} {}", name, value);
  const std::string_view kind = prefix.find('*') != std::string::npos ? "pattern" : "prefix";
  return fmt::format("[{}.{}]\n{} = \"{}\"", kind, literal(prefix), name, value);
}

Assessment assess_stale_sets(const std::string& prefix, const PrefixHistory& seen, Instant now) {
  return {Assessment::Kind::stale_set,
          let_in(seen.since),
          "You have stale sets on " + keys_under(prefix),
          fmt::format("{} cached a value that had been invalidated while it was loading, most "
                      "recently {}. Such a value stays wrong until it expires or is deleted.",
                      counted(let_in(seen.since), "fill", "fills"), ago(now - seen.last_stale_set)),
          fmt::format("Turn on the guard to drop such fills. {}", kChoiceOfMode),
          setting_for(prefix, "guard", "exclusive")};
}

Assessment assess_herd(const std::string& prefix, const PrefixHistory& seen, Instant now) {
  Assessment assessment{
      Assessment::Kind::herd,
      seen.since.herd_misses,
      "You have a thundering herd on " + keys_under(prefix),
      fmt::format("{} missed a key that another was already loading, up to {} a second, most "
                  "recently {}. Each of them queries your database.",
                  counted(seen.since.herd_misses, "reader", "readers"), seen.worst_burst,
                  ago(now - seen.last_herd)),
      fmt::format("Turn on the guard so that they wait for one load. {}", kChoiceOfMode),
      setting_for(prefix, "guard", "exclusive")};
  if (is_guarded(seen.latest)) {
    assessment.title = "A herd gets past the guard on " + keys_under(prefix);
    assessment.advice =
        "If loads take longer than guard-wait, raise it, staying under your clients' time-out. "
        "Multi-key reads and reads that share a socket cannot wait: those need a client with "
        "leases.";
    assessment.setting = setting_for(prefix, "guard-wait", "300ms");
  }
  return assessment;
}

Assessment assess_refusals(const std::string& prefix, const PrefixHistory& seen) {
  return {Assessment::Kind::herd, seen.since.presumed_stale_sets,
          "Keys are written too fast to be cached on " + keys_under(prefix),
          fmt::format("“pooled-strict” has refused {}. It sends most reads of a key that is "
                      "written more often than guard-hold to your database.",
                      counted(seen.since.presumed_stale_sets, "fill", "fills")),
          "A client with leases loads such a key once for each write. If your loads are much "
          "quicker than guard-hold, lowering it helps too."};
}

Assessment assess_protection(const std::string& prefix, const PrefixHistory& seen) {
  const std::uint64_t stopped =
      seen.since.stale_sets_stopped + seen.since.presumed_stale_sets + seen.since.fills_refused;
  return {Assessment::Kind::protecting, stopped + seen.since.queries_spared,
          fmt::format("{} protecting {}", is_guarded(seen.latest) ? "The guard is" : "Leases are",
                      keys_under(prefix)),
          fmt::format("{} spared and {} refused.",
                      counted(seen.since.queries_spared, "query", "queries"),
                      counted(stopped, "outdated fill", "outdated fills"))};
}

Assessment assess_shortage(const Shortages::Episode& episode, Instant now) {
  const Shortage& shortage = *episode.shortage;
  return {Assessment::Kind::shortage, 0, std::string{shortage.title},
          fmt::format("{}, most recently {}.",
                      counted(episode.count, shortage.counted, shortage.counted),
                      ago(now - episode.last_seen)),
          std::string{shortage.effect}};
}

Assessment assess_quiet(std::uint64_t misses, GuardMode default_guard, bool any_pooled) {
  if (default_guard == GuardMode::off) {
    return {Assessment::Kind::unknown,
            0,
            "The guard is off, so herds and stale sets go unseen",
            "Only prefixes with a mode of their own, and clients that take leases, are watched.",
            "Observing changes no answer and no timing.",
            "--guard observe"};
  }
  if (misses == 0) {
    return {Assessment::Kind::unknown, 0, "Nothing to judge yet",
            "Herds and stale sets both begin with a miss, and none has been seen. Send traffic "
            "here and this page will say whether you have either."};
  }
  if (any_pooled) {
    return {Assessment::Kind::clean, 0, "No herd, and stale sets are kept short",
            fmt::format(
                "No herd was found in {}. Behind a pool a stale set cannot always be told "
                "from a good one, so the guard cuts the life of every suspect value to guard-ttl.",
                counted(misses, "miss", "misses"))};
  }
  return {Assessment::Kind::clean, 0, "No herd and no stale set",
          fmt::format("Neither was found in {}. A write that never deletes its key cannot be seen "
                      "from here: “leasehold probe” finds those.",
                      counted(misses, "miss", "misses"))};
}

// One write can cost a burst of refusals, so they count only if they go on.
void note_refusals(PrefixHistory& seen, const PrefixReport& report, Instant now) {
  constexpr std::uint64_t kFewest = 5;
  constexpr unsigned kSnapshots = 3;
  const std::uint64_t refused = report.presumed_stale_sets - seen.latest.presumed_stale_sets;
  const bool many = report.guard == GuardMode::pooled_strict && refused >= kFewest &&
                    refused * 4 >= report.misses - seen.latest.misses;
  seen.snapshots_refusing = many ? seen.snapshots_refusing + 1 : 0;
  if (seen.snapshots_refusing >= kSnapshots) seen.refusing_until = now + std::chrono::minutes{1};
}

PrefixHistory carried_forward(PrefixHistory seen, const PrefixReport& report, Instant now) {
  const bool reset = std::ranges::any_of(
      kPrefixCounts, [&](auto count) { return report.*count < seen.latest.*count; });
  if (reset) seen = {.latest = {.guard = report.guard}};
  // What came between the two snapshots may belong to either mode, so it counts for neither.
  if (report.guard != seen.latest.guard) return {.latest = report};

  const std::uint64_t burst = report.herd_misses - seen.latest.herd_misses;
  seen.worst_burst = std::max(seen.worst_burst, burst);
  if (burst >= Diagnosis::kHerdSize) seen.last_herd = now;
  if (let_in(report) > let_in(seen.latest)) seen.last_stale_set = now;
  note_refusals(seen, report, now);
  for (const auto count : kPrefixCounts) seen.since.*count += report.*count - seen.latest.*count;
  seen.latest = report;
  return seen;
}

}  // namespace

void Diagnosis::add(const Snapshot& snapshot) {
  now_ = snapshot.now.at;
  default_guard_ = snapshot.default_guard;
  leases_granted_ = snapshot.counters[Counter::lease_grants];
  shortages_.add(snapshot.counters, now_);
  auto earlier = std::exchange(histories_, {});
  for (const PrefixReport& report : snapshot.findings.prefixes) {
    const auto known = earlier.try_emplace(report.prefix, PrefixHistory{{.guard = report.guard}});
    histories_[report.prefix] = carried_forward(known.first->second, report, now_);
  }
}

std::vector<Assessment> Diagnosis::assessments() const {
  std::vector<Assessment> assessments;
  std::uint64_t misses = leases_granted_;
  bool any_pooled = false;
  for (const auto& [prefix, seen] : histories_) {
    misses += seen.since.misses;
    any_pooled |= is_pooled(seen.latest.guard);
    if (!is_guarded(seen.latest) && let_in(seen.since) > 0) {
      assessments.push_back(assess_stale_sets(prefix, seen, now_));
    }
    if (now_ < seen.refusing_until) {
      assessments.push_back(assess_refusals(prefix, seen));
    } else if (seen.worst_burst >= kHerdSize) {
      assessments.push_back(assess_herd(prefix, seen, now_));
    }
    if (Assessment assessment = assess_protection(prefix, seen); assessment.weight > 0) {
      assessments.push_back(std::move(assessment));
    }
  }
  if (assessments.empty()) assessments.push_back(assess_quiet(misses, default_guard_, any_pooled));
  for (const Shortages::Episode& episode : shortages_.current()) {
    assessments.push_back(assess_shortage(episode, now_));
  }
  std::ranges::stable_sort(assessments, [](const Assessment& one, const Assessment& other) {
    return one.kind != other.kind ? one.kind < other.kind : one.weight > other.weight;
  });
  return assessments;
}

}  // namespace leasehold::monitor
