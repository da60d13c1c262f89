#pragma once

#include <string>

#include "model/policy.h"
#include "server/config/policy_settings.h"

namespace leasehold::server {

// Each setting of a key comes from the longest prefix in the TOML file that sets it, else from the
// flags, else from the top of the file, else from Policy. An empty path means no file.
// Throws std::runtime_error as `path:line: cause`.
[[nodiscard]] Policies load_policies(const std::string& path, const PolicyChanges& flags);

}  // namespace leasehold::server
