#pragma once

#include <string_view>

#include "server/config/options.h"

namespace leasehold::server {

// Applies the comma-separated list of memcached's `-o`. Throws std::invalid_argument.
void apply_extended_options(std::string_view list, Options& options, TlsSettings& tls);

}  // namespace leasehold::server
