#pragma once

#include <string_view>

namespace leasehold::server {

// Writes one line to standard error, whatever the text holds. Thread-safe.
void log_line(std::string_view text);

}  // namespace leasehold::server
