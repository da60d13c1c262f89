#include "model/policy_setting.h"

#include <stdexcept>

#include "base/parse.h"

namespace leasehold {

Duration time_span(std::string_view text) {
  const auto time = parse_duration(text);
  if (!time) {
    throw std::invalid_argument(
        "expected a whole number with a unit, such as 250ms, 5s, 2m or 1h, not '" +
        std::string{text} + "'");
  }
  if (*time > std::chrono::hours{24}) throw std::invalid_argument("must be at most 24h");
  return *time;
}

void PolicySetting::set(Policy& policy, std::string_view text) const {
  if (duration == nullptr) {
    const auto mode = parse_guard_mode(text);
    if (!mode) {
      throw std::invalid_argument(
          "expected off, observe, exclusive, pooled or pooled-strict, not '" + std::string{text} +
          "'");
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
  return duration_text(policy.*duration);
}

}  // namespace leasehold
