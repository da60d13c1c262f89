#include "server/config/policy_settings.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/parse.h"

namespace leasehold::server {

void PolicySetting::set(Policy& policy, std::string_view text) const {
  if (duration == nullptr) {
    const auto mode = parse_guard_mode(text);
    if (!mode) {
      throw std::invalid_argument(
          fmt::format("expected off, observe, exclusive or pooled, not '{}'", text));
    }
    policy.guard = *mode;
    return;
  }
  const auto time = parse_duration(text);
  if (!time) {
    throw std::invalid_argument(fmt::format(
        "expected a whole number with a unit, such as 250ms, 5s, 2m or 1h, not '{}'", text));
  }
  if (*time > std::chrono::hours{24}) throw std::invalid_argument("must be at most 24h");
  if (*time == Duration::zero() && !may_be_zero) throw std::invalid_argument("must be above zero");
  policy.*duration = *time;
}

std::string PolicySetting::get(const Policy& policy) const {
  if (duration == nullptr) return std::string{to_string(policy.guard)};
  const auto milliseconds = (policy.*duration).count();
  return milliseconds % 1000 == 0 ? fmt::format("{}s", milliseconds / 1000)
                                  : fmt::format("{}ms", milliseconds);
}

void add_change(PolicyChanges& changes, const PolicySetting& setting, std::string_view text) {
  Policy trial;
  setting.set(trial, text);
  changes.emplace_back(&setting, text);
}

Policy changed(Policy policy, const PolicyChanges& changes) {
  for (const auto& [setting, text] : changes) setting->set(policy, text);
  return policy;
}

}  // namespace leasehold::server
