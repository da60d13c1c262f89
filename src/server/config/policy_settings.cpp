#include "server/config/policy_settings.h"

namespace leasehold::server {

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
