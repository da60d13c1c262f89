#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "command.h"
#include "follow/settings.h"
#include "leasehold/client.h"

// Reaching every server, whichever way the application spreads its keys.
namespace leasehold::cli {

void add_placement(CLI::App& app, follow::Placement& placement);

// Throws client::Proxied for a proxy, and another client::Error for a server that does not answer.
void refuse_proxy(client::Client& cache);

// Runs `work`. If a server hangs up on it and turns out to be a proxy, that is the error.
void run_detecting_proxy(client::Client& cache, const std::function<void()>& work);

// Runs `work` for all servers at once, each with its index and a client of its own. Returns the
// failures of the servers in one line, or nothing; any other exception is thrown.
[[nodiscard]] std::string on_each_server(
    const client::Client& fleet, const std::function<void(client::Client&, std::size_t)>& work);

}  // namespace leasehold::cli
