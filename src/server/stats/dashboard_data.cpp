#include "server/stats/dashboard_data.h"

#include <set>
#include <utility>

#include "server/stats/hidden_names.h"
#include "server/stats/redis_info.h"

namespace leasehold::server {
namespace {

// All but the usage, whose census the advice does not need.
monitor::Details details_for_advice(const Observed& observed) {
  monitor::Details details{.findings = observed.cache.findings(),
                           .refused_commands = unsupported_commands(observed.server.redis_stats())};
  const Counters counters = observed.cache.stats().counters;
  advice::Evidence& evidence = details.evidence;
  evidence = {.servers = {observed.server.addresses().front()},
              .policies = *observed.cache.policies(),
              .has_policy_file = !observed.options.policy_file.empty(),
              .hits = counters[Counter::get_hits] + counters[Counter::touch_hits],
              .misses = counters[Counter::get_misses] + counters[Counter::touch_misses],
              .traffic = observed.cache.traffic(),
              .notices = observed.server.shortages()};
  for (const PrefixReport& group : details.findings.prefixes) {
    evidence.groups[group.prefix] = {
        group.queries_spared,
        group.stale_sets_stopped + group.presumed_stale_sets + group.fills_refused};
  }
  for (const auto& [command, count] : details.refused_commands) {
    if (command == "eval") evidence.refused_scripts = count;
  }
  observed.failed_reloads.add_to(evidence.notices);
  if (const std::string reason = observed.server.why_not_ready(); !reason.empty()) {
    evidence.notices.push_back({"New clients are not served", "The server says: " + reason + '.'});
  }
  return details;
}

void hide_keys(monitor::Details& details) {
  constexpr std::string_view kHidden = "(hidden by -X)";
  for (ContendedKey& hot : details.findings.contended) hot.key = kHidden;
  for (Incident& incident : details.findings.incidents) incident.key = kHidden;
  std::set<std::string> shown = advice::hide_keys(details.evidence);
  for (const GroupUsage& group : details.usage.groups) {
    if (group.items_seen >= advice::kFewestKeysToName) shown.insert(group.prefix);
  }
  hide_names(details.findings.prefixes, shown, kPrefixCounts);
  hide_names(details.usage.groups, shown, kUsageCounts);
}

}  // namespace

advice::Evidence evidence_of(const Observed& observed) {
  advice::Evidence evidence = details_for_advice(observed).evidence;
  if (!observed.options.settings.dump_enabled) advice::hide_keys(evidence);
  return evidence;
}

monitor::Snapshot snapshot_of(const Observed& observed) {
  const cache::CacheStats cache = observed.cache.stats();
  std::uint64_t spared = 0;
  for (const PrefixReport& group : observed.cache.findings().prefixes) {
    spared += group.queries_spared;
  }
  return {.now = observed.clock.now(),
          .counters = cache.counters,
          .waits = cache.waits,
          .queries_spared = spared,
          .memory = {.limit = cache.limit_bytes,
                     .items = cache.store.item_bytes,
                     .stale = cache.store.stale_bytes,
                     .index = cache.store.index_bytes,
                     .leases = cache.lease_bytes,
                     .dead = cache.store.dead_bytes},
          .items = cache.store.items,
          .evictions = cache.store.evictions,
          .connections = observed.server.stats().curr_connections};
}

monitor::Details details_of(const Observed& observed) {
  monitor::Details details = details_for_advice(observed);
  details.usage = observed.cache.usage();
  if (!observed.options.settings.dump_enabled) hide_keys(details);
  return details;
}

}  // namespace leasehold::server
