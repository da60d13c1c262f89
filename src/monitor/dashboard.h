#pragma once

#include <functional>
#include <string>

#include "monitor/admin_server.h"
#include "monitor/snapshot.h"

namespace leasehold::monitor {

// Serves the dashboard at / for the cache called `name`. `read` is called now, and then once a
// second on the admin server's thread. `read_details` is called there at most as often, however
// many people are looking.
void serve_dashboard(AdminServer& admin, const std::string& name,
                     const std::function<Snapshot()>& read,
                     const std::function<Details()>& read_details);

}  // namespace leasehold::monitor
