#include <nlohmann/json.hpp>

#include "drill/ranking.h"
#include "drill/render.h"

namespace leasehold::drill {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

Json json_of(const Workload& workload) {
  Json json;
  json["duration_ms"] = workload.duration.count();
  json["keys"] = workload.keys;
  json["read_rate"] = workload.read_rate;
  json["write_every_ms"] = workload.write_every.count();
  json["query_time_ms"] = workload.query_time.count();
  json["random_arrivals"] = workload.random_arrivals;
  json["readers"] = workload.readers;
  json["stall_every_ms"] = workload.stall_every.count();
  json["stall_for_ms"] = workload.stall_for.count();
  json["kill_every_ms"] = workload.kill_every.count();
  json["wait_ms"] = workload.wait.count();
  json["lease_lifetime_ms"] = workload.lease_lifetime.count();
  return json;
}

Json json_of(const Outcome& outcome, const Measurement& measurement) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  Json json;
  json["peak_source_qps"] = outcome.peak(measurement);
  json["source_queries"] = measurement.queries.size();
  json["queries_per_invalidation"] = or_null(measurement.queries_per_invalidation());
  json["stale_reads"] = measurement.stale_reads;
  json["keys_left_stale"] = measurement.keys_left_stale;
  json["fallbacks"] = measurement.fallbacks;
  json["p50_ms"] = Milliseconds{measurement.p50}.count();
  json["p99_ms"] = Milliseconds{measurement.p99}.count();
  json["reads"] = measurement.reads;
  json["invalidations"] = measurement.invalidations;
  json["stalled_fillers"] = measurement.stalled_fillers;
  json["killed_fillers"] = measurement.killed_fillers;
  json["cache_errors"] = measurement.cache_errors;
  json["machine_was_busy"] = measurement.machine_was_busy;
  return json;
}

}  // namespace

std::string render_json(const Outcome& outcome) {
  Json json;
  for (const char* group : {"strategies", "left_out", "stale_set"}) json[group] = Json::object();
  for (const Measurement& measurement : outcome.measurements) {
    json["strategies"][std::string(to_string(measurement.strategy))] =
        json_of(outcome, measurement);
  }
  for (const auto& [strategy, reason] : outcome.omissions) {
    json["left_out"][std::string(to_string(strategy))] = reason;
  }
  for (const Story& story : outcome.stories) {
    json["stale_set"][std::string(to_string(story.strategy))] = story.stale;
  }
  json["peak_ratio"] = or_null(outcome.peak_ratio());
  json["best"] = Json::array();
  for (const client::Strategy strategy : best_strategies(outcome)) {
    json["best"].push_back(to_string(strategy));
  }
  json["cache"] = outcome.cache;
  json["source"] = outcome.source;
  json["workload"] = json_of(outcome.workload);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace leasehold::drill
