#pragma once

#include <string_view>

#include "model/policy.h"

namespace leasehold {

// The prefix that names a key's group: that of its policy rule, or else its text up to the first
// colon. Django puts its version in front, as in ":1:price:7", so that is skipped.
[[nodiscard]] inline std::string_view group_of(std::string_view key, const PrefixPolicy& rule) {
  if (!rule.prefix.empty()) return rule.prefix;
  const std::size_t name = key.starts_with(':') ? key.find_first_not_of(":0123456789") : 0;
  const std::size_t colon = key.find(':', name);
  return key.substr(0, colon != std::string_view::npos ? colon + 1 : key.rfind(':') + 1);
}

}  // namespace leasehold
