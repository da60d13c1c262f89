#include "service_log.h"

#include <ctime>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "base/json_log.h"

namespace leasehold::cli {

void report_error(LogFormat format, const std::string& message) {
  if (format == LogFormat::json) return log_json(stderr, LogLevel::error, message);
  std::cerr << "leasehold: " << message << '\n';
}

ServiceLog::ServiceLog(LogFormat format) {
  if (format == LogFormat::text) return;
  capture_.emplace(
      [](std::FILE* stream, std::string_view line) { log_json(stream, LogLevel::warning, line); });
}

void ServiceLog::info(const std::string& message) const { write(LogLevel::info, "", message); }

void ServiceLog::warn(const std::string& message) const {
  write(LogLevel::warning, "warning: ", message);
}

void ServiceLog::finding(const std::string& message) const {
  write(LogLevel::warning, "", message);
}

void ServiceLog::error(const std::string& message) const {
  if (capture_) return log_json(capture_->real_stderr(), LogLevel::error, message);
  report_error(LogFormat::text, message);
}

void ServiceLog::write(LogLevel level, const std::string& label, const std::string& message) const {
  if (capture_) return log_json(capture_->real_stderr(), level, message);
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  gmtime_r(&now, &utc);
  const std::string stamp = (std::ostringstream{} << std::put_time(&utc, "%FT%TZ")).str();
  std::istringstream lines(label + message);
  for (std::string line; std::getline(lines, line);) log_line(stamp, line);
}

}  // namespace leasehold::cli
