#pragma once

#include "advice/evidence.h"
#include "monitor/snapshot.h"
#include "server/stats/stats.h"

// What the dashboard and `leasehold advise` are given. Under -X it names no key.
namespace leasehold::server {

[[nodiscard]] advice::Evidence evidence_of(const Observed& observed);
[[nodiscard]] monitor::Snapshot snapshot_of(const Observed& observed);
[[nodiscard]] monitor::Details details_of(const Observed& observed);

}  // namespace leasehold::server
