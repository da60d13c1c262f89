#include "model/policy.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/parse.h"

namespace leasehold {
namespace {

constexpr std::array<std::string_view, 4> kGuardModeNames{"off", "observe", "exclusive", "pooled"};

}  // namespace

std::string_view to_string(GuardMode mode) {
  return kGuardModeNames.at(static_cast<std::size_t>(mode));
}

std::optional<GuardMode> parse_guard_mode(std::string_view text) {
  for (std::size_t index = 0; index < kGuardModeNames.size(); ++index) {
    if (equal_ignoring_case(text, kGuardModeNames.at(index))) return static_cast<GuardMode>(index);
  }
  return std::nullopt;
}

Policies::Policies(const Policy& defaults, std::vector<PrefixPolicy> prefixes)
    : rules_(std::move(prefixes)) {
  std::ranges::stable_sort(rules_, std::greater{},
                           [](const PrefixPolicy& rule) { return rule.prefix.size(); });
  if (rules_.empty() || !rules_.back().prefix.empty()) rules_.push_back({"", defaults});
}

}  // namespace leasehold
