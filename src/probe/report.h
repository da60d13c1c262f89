#pragma once

#include <string>

#include "leasehold/probe.h"
#include "model/clock.h"
#include "monitor/metrics.h"

// A probe's findings for people, programs and Prometheus. None shows a value.
namespace leasehold::probe {

[[nodiscard]] std::string describe(const client::StaleKey& stale, bool with_server);
[[nodiscard]] std::string one_line_summary(const client::ProbeReport& report);
[[nodiscard]] std::string as_text(const client::ProbeReport& report, bool with_servers);
[[nodiscard]] std::string as_json(const client::ProbeReport& report);
void write_metrics(const client::ProbeReport& report, monitor::Metrics& metrics);

}  // namespace leasehold::probe
