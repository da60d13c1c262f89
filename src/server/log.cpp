#include "server/log.h"

#include "base/json_log.h"

namespace leasehold::server {

void Log::write(LogLevel level, std::string_view message) const {
  if (format_ == LogFormat::text) return log_line("leasehold-server:", message);
  constexpr std::string_view kLabel = "warning: ";
  if (message.starts_with(kLabel)) message.remove_prefix(kLabel.size());
  log_json(stderr, level, message);
}

}  // namespace leasehold::server
