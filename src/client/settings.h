#pragma once

#include <memory>

#include "client/strategies/scheme.h"
#include "leasehold/options.h"

namespace leasehold::client {

[[nodiscard]] std::unique_ptr<Scheme> make_scheme(Strategy strategy);

// Each throws std::invalid_argument, naming the setting at fault.
void check(const Options& options);
void check(const ReadOptions& options);
void check(const Invalidation& how, Strategy strategy);

}  // namespace leasehold::client
