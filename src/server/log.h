#pragma once

#include <string_view>

#include "base/log.h"

namespace leasehold::server {

inline void log_message(std::string_view text) { log_line("leasehold-server:", text); }

}  // namespace leasehold::server
