#include "monitor/dashboard_json.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "advice/advice.h"
#include "advice/wording.h"
#include "monitor/escape.h"

namespace leasehold::monitor {
namespace {

template <typename Range, typename Write>
std::string json_array(const Range& elements, Write write) {
  std::string json = "[";
  for (const auto& element : elements) json += (json.size() > 1 ? "," : "") + write(element);
  return json + "]";
}

// Our own sentences, in which every key is readable() already.
std::string prose_json(std::string_view prose) {
  std::string json = "\"";
  for (const char byte : prose) {
    if (byte == '"' || byte == '\\' || byte == '\n') json += '\\';
    json += byte == '\n' ? 'n' : byte;
  }
  return json + '"';
}

// For people, where literal() is for programs.
std::string label_json(std::string_view bytes) { return prose_json(advice::readable(bytes)); }

std::string verdict_json(const advice::Verdict& verdict) {
  constexpr std::array kKinds{"stale-set", "leftover",   "herd",  "shortage",
                              "unknown",   "protecting", "clean", "past"};
  return fmt::format(
      R"({{"kind":"{}","title":{},"evidence":{},"advice":{},"command":{},"setting":{}}})",
      kKinds.at(static_cast<std::size_t>(verdict.kind)), prose_json(verdict.title),
      prose_json(verdict.evidence), prose_json(verdict.advice), prose_json(verdict.command),
      prose_json(verdict.setting));
}

std::string advice_fields(const advice::Advice& advice) {
  return fmt::format(
      R"("verdicts":{},"blindSpots":{},"policy":{{"file":{},"changes":{},"howToLoad":{},"flags":{}}})",
      json_array(advice.verdicts, verdict_json), json_array(advice.blind_spots, prose_json),
      prose_json(advice.policy), advice.policy_changes, prose_json(advice.how_to_load),
      prose_json(advice.flags));
}

std::string prefix_json(const PrefixReport& report) {
  return fmt::format(
      R"({{"prefix":{},"guard":"{}","misses":{},"herd":{},"stale":{},"stopped":{},"spared":{},)"
      R"("refused":{},"presumed":{}}})",
      literal(report.prefix), to_string(report.guard), report.misses, report.herd_misses,
      report.stale_sets, report.stale_sets_stopped, report.queries_spared, report.fills_refused,
      report.presumed_stale_sets);
}

std::string groups_json(const Details& details, const advice::Advice& advice) {
  return json_array(details.usage.groups, [&](const GroupUsage& group) {
    const auto role = advice.roles.find(group.prefix);
    return fmt::format(R"({{"prefix":{},"label":{},"role":"{}","guard":"{}","items":{},"bytes":{},)"
                       R"("hits":{},"misses":{},"evictions":{}}})",
                       literal(group.prefix), label_json(group.prefix),
                       role == advice.roles.end() ? "" : role->second,
                       to_string(details.evidence.policies.of(group.prefix).guard), group.items,
                       group.bytes, group.hits, group.misses, group.evictions);
  });
}

std::string prediction_json(const MissPrediction& prediction) {
  return fmt::format(R"({{"memory":{},"misses":{:.4f}}})", prediction.memory_factor,
                     prediction.miss_ratio);
}

std::string refusal_json(const std::pair<std::string_view, std::uint64_t>& refusal) {
  return fmt::format(R"({{"command":{},"count":{}}})", literal(refusal.first), refusal.second);
}

std::string contended_json(const ContendedKey& hot) {
  return fmt::format(R"({{"key":{},"label":{},"collisions":{}}})", literal(hot.key),
                     label_json(hot.key), hot.collisions);
}

std::string incident_json(const Incident& incident) {
  return fmt::format(
      R"({{"key":{},"label":{},"filler":{},"invalidator":{},"missed":{},"invalidated":{},"set":{},)"
      R"("stopped":{}}})",
      literal(incident.key), label_json(incident.key), literal(incident.filler),
      literal(incident.invalidator), incident.missed_unix.count(),
      incident.invalidated_unix.count(), incident.set_unix.count(), incident.stopped);
}

std::string memory_json(const Snapshot::Bytes& bytes) {
  return fmt::format(R"({{"limit":{},"items":{},"stale":{},"index":{},"leases":{},"dead":{}}})",
                     bytes.limit, bytes.items, bytes.stale, bytes.index, bytes.leases, bytes.dead);
}

std::string history_json(const History& history, Instant now) {
  constexpr auto kSeries = std::to_array<std::pair<std::string_view, double Interval::*>>({
      {"hits", &Interval::hits},
      {"misses", &Interval::misses},
      {"leaseHits", &Interval::lease_hits},
      {"leaseGrants", &Interval::lease_grants},
      {"leaseWaits", &Interval::lease_waits},
      {"leaseStale", &Interval::lease_stale},
      {"spared", &Interval::queries_spared},
      {"herd", &Interval::herd_misses},
      {"refused", &Interval::fills_refused},
      {"stopped", &Interval::stale_sets_stopped},
      {"refusedByGuard", &Interval::refused_by_guard},
      {"letIn", &Interval::stale_sets_let_in},
      {"possiblyStale", &Interval::possibly_stale},
      {"shortLived", &Interval::short_lived},
      {"meanWait", &Interval::mean_wait},
      {"p99Wait", &Interval::p99_wait},
      {"evictions", &Interval::evictions},
  });
  std::string json = R"({"age":)" + json_array(history.intervals(), [&](const Interval& interval) {
                       return std::to_string((now - interval.ended).count());
                     });
  for (const auto& [name, member] : kSeries) {
    json += fmt::format(R"(,"{}":)", name);
    json += json_array(history.intervals(), [series = member](const Interval& interval) {
      return fmt::format("{:.4g}", interval.*series);
    });
  }
  return json + "}";
}

}  // namespace

std::string dashboard_json(std::string_view name, const Snapshot& latest, const History& history,
                           const Details& details) {
  const advice::Advice advice = advice::advise(details.evidence);
  const Findings& findings = details.findings;
  return fmt::format(
      R"({{"name":{},"uptime":{},"guard":"{}","connections":{},"items":{},"evictions":{},)"
      R"("hits":{},"misses":{},"memory":{},"predictions":{},{},"groups":{},"prefixes":{},)"
      R"("contended":{},"incidents":{},"refusedCommands":{},"history":{}}})",
      literal(name), latest.now.at.time_since_epoch().count(),
      to_string(details.evidence.policies.defaults().guard), latest.connections, latest.items,
      latest.evictions, latest.counters[Counter::get_hits], latest.counters[Counter::get_misses],
      memory_json(latest.memory), json_array(details.usage.predictions, prediction_json),
      advice_fields(advice), groups_json(details, advice),
      json_array(findings.prefixes, prefix_json), json_array(findings.contended, contended_json),
      json_array(findings.incidents, incident_json),
      json_array(details.refused_commands, refusal_json), history_json(history, latest.now.at));
}

}  // namespace leasehold::monitor
