#include "server/config/policy_settings.h"

#include <fmt/core.h>

#include <stdexcept>

#include "server/config/flag_values.h"

namespace leasehold::server {

void PolicySetting::set(Policy& policy, std::string_view text) const {
  if (duration == nullptr) {
    const auto mode = parse_guard_mode(text);
    if (!mode) {
      throw std::invalid_argument(
          fmt::format("expected off, observe, exclusive, pooled or pooled-strict, not '{}'", text));
    }
    policy.guard = *mode;
    return;
  }
  const Duration time = time_span(text);
  if (time == Duration::zero() && !may_be_zero) throw std::invalid_argument("must be above zero");
  policy.*duration = time;
}

std::string PolicySetting::get(const Policy& policy) const {
  if (duration == nullptr) return std::string{to_string(policy.guard)};
  return time_span_text(policy.*duration);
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
