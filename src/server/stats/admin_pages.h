#pragma once

#include "monitor/admin_server.h"
#include "server/stats/stats.h"

namespace leasehold::server {

// Adds /metrics and the dashboard. What is observed must outlive the admin server.
void add_admin_pages(monitor::AdminServer& admin, const Observed& observed);

}  // namespace leasehold::server
