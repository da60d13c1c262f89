#pragma once

#include <optional>
#include <string>
#include <vector>

#include "leasehold/probe.h"
#include "probe/checks.h"

namespace leasehold::probe {

// What a finished probe cannot vouch for.
struct Doubts {
  std::optional<std::string> error;  // Why it must not pass for clean.
  std::vector<std::string> warnings;
};

// `other_keys` are any from the cache, among which an unused check's keys are looked for.
[[nodiscard]] Doubts doubts_about(const client::ProbeReport& report, const Checks& checks,
                                  const std::vector<client::KeyInfo>& other_keys);

}  // namespace leasehold::probe
