#include "monitor/dashboard.h"

#include <fmt/core.h>

#include <array>
#include <memory>
#include <utility>

#include "monitor/diagnosis.h"
#include "monitor/escape.h"
#include "monitor/history.h"
#include "page.h"

namespace leasehold::monitor {
namespace {

template <typename Range, typename Write>
std::string json_array(const Range& elements, Write write) {
  std::string json = "[";
  for (const auto& element : elements) json += (json.size() > 1 ? "," : "") + write(element);
  return json + "]";
}

// Our own sentences, in which every key is printable() already.
std::string prose_json(std::string_view prose) { return fmt::format("{:?}", prose); }

std::string assessment_json(const Assessment& assessment) {
  constexpr std::array kKinds{"stale-set", "herd", "shortage", "protecting", "clean", "unknown"};
  return fmt::format(R"({{"kind":"{}","title":{},"evidence":{},"advice":{},"setting":{}}})",
                     kKinds.at(static_cast<std::size_t>(assessment.kind)),
                     prose_json(assessment.title), prose_json(assessment.evidence),
                     prose_json(assessment.advice), prose_json(assessment.setting));
}

std::string prefix_json(const PrefixReport& report) {
  return fmt::format(
      R"({{"prefix":{},"guard":"{}","misses":{},"herd":{},"stale":{},"stopped":{},"spared":{},)"
      R"("refused":{},"presumed":{}}})",
      literal(report.prefix), to_string(report.guard), report.misses, report.herd_misses,
      report.stale_sets, report.stale_sets_stopped, report.queries_spared, report.fills_refused,
      report.presumed_stale_sets);
}

std::string contended_json(const ContendedKey& hot) {
  return fmt::format(R"({{"key":{},"collisions":{}}})", literal(hot.key), hot.collisions);
}

std::string incident_json(const Incident& incident) {
  return fmt::format(
      R"({{"key":{},"filler":{},"invalidator":{},"missed":{},"invalidated":{},"set":{},)"
      R"("stopped":{}}})",
      literal(incident.key), literal(incident.filler), literal(incident.invalidator),
      incident.missed_unix.count(), incident.invalidated_unix.count(), incident.set_unix.count(),
      incident.stopped);
}

std::string memory_json(const Snapshot::Bytes& bytes) {
  return fmt::format(R"({{"limit":{},"items":{},"stale":{},"index":{},"leases":{},"dead":{}}})",
                     bytes.limit, bytes.items, bytes.stale, bytes.index, bytes.leases, bytes.dead);
}

std::string history_json(const History& history, Instant now) {
  constexpr std::array<std::pair<std::string_view, double Interval::*>, 15> kSeries{{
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
      {"letIn", &Interval::stale_sets_let_in},
      {"shortLived", &Interval::short_lived},
      {"meanWait", &Interval::mean_wait},
      {"p99Wait", &Interval::p99_wait},
      {"evictions", &Interval::evictions},
  }};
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

class DashboardState {
 public:
  void add(Snapshot snapshot) {
    history_.add(snapshot);
    diagnosis_.add(snapshot);
    latest_ = std::move(snapshot);
  }

  [[nodiscard]] std::string json(std::string_view name) const {
    const Findings& findings = latest_.findings;
    return fmt::format(
        R"({{"name":{},"uptime":{},"guard":"{}","connections":{},"items":{},"evictions":{},)"
        R"("memory":{},"verdicts":{},"prefixes":{},"contended":{},"incidents":{},"history":{}}})",
        literal(name), latest_.now.at.time_since_epoch().count(), to_string(latest_.default_guard),
        latest_.connections, latest_.items, latest_.evictions, memory_json(latest_.memory),
        json_array(diagnosis_.assessments(), assessment_json),
        json_array(findings.prefixes, prefix_json), json_array(findings.contended, contended_json),
        json_array(findings.incidents, incident_json), history_json(history_, latest_.now.at));
  }

 private:
  Snapshot latest_;
  History history_;
  Diagnosis diagnosis_;
};

}  // namespace

void serve_dashboard(AdminServer& admin, const std::string& name,
                     const std::function<Snapshot()>& read) {
  const auto state = std::make_shared<DashboardState>();
  state->add(read());
  admin.repeat(std::chrono::seconds{1}, [state, read] { state->add(read()); });
  admin.serve_page("/", "text/html; charset=utf-8", [] { return kPageHtml; });
  admin.serve_page("/dashboard.css", "text/css; charset=utf-8", [] { return kPageCss; });
  admin.serve_page("/dashboard.js", "text/javascript; charset=utf-8", [] { return kPageScript; });
  admin.serve_page("/dashboard.json", "application/json",
                   [state, name] { return state->json(name); });
}

}  // namespace leasehold::monitor
