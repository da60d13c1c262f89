#pragma once

#include "server/config/options.h"
#include "server/log.h"

namespace leasehold::server {

// Turns this process into the server, and returns when a signal or a client has stopped it.
// Throws std::exception, with one line for the user, if it cannot start.
void run_service(const Options& options, const Log& log);

}  // namespace leasehold::server
