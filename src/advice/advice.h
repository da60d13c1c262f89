#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "advice/evidence.h"
#include "advice/verdict.h"

namespace leasehold::advice {

// What the dashboard and `leasehold advise` say.
struct Advice {
  std::vector<Verdict> verdicts;  // Worst first, and never empty.
  std::vector<std::string> blind_spots;
  std::map<std::string, std::string_view> roles;  // What keys are taken for, by their name.

  std::string policy;  // A whole file.
  bool policy_changes = false;
  std::string how_to_load;
  std::string flags;  // In place of the file, if there is none and flags can do as much.
};

[[nodiscard]] Advice advise(const Evidence& evidence);

}  // namespace leasehold::advice
