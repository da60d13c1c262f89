#pragma once

#include <random>
#include <string>
#include <vector>

#include "leasehold/values.h"

namespace leasehold::client {

// From a random pool, the quarter that was read most lately, and a quarter as many of the others,
// so that no key is safe from being checked.
[[nodiscard]] std::vector<std::string> favour_read_keys(std::vector<KeyInfo> pool,
                                                        std::mt19937& random);

// Leaves out each prefix that lies under another.
[[nodiscard]] std::vector<std::string> outermost_prefixes(std::vector<std::string> prefixes);

}  // namespace leasehold::client
