#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "leasehold/probe.h"
#include "probe/checks.h"

namespace leasehold::probe {

// What a finished probe cannot vouch for.
struct Doubts {
  std::optional<std::string> error;  // Why the result must not be taken as clean.
  std::vector<std::string> warnings;
};

// If a check found no key of its own, this lists the servers' keys to see why.
[[nodiscard]] Doubts doubts_about(const client::ProbeReport& report, const Checks& checks,
                                  std::span<client::Client> servers);

}  // namespace leasehold::probe
