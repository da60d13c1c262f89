#pragma once

#include <optional>
#include <string>

#include "base/log.h"
#include "stderr_capture.h"

namespace leasehold::cli {

// Writes the error with which a command ends. While a ServiceLog lives, use that instead.
void report_error(LogFormat format, const std::string& message);

// The log of a command that runs until stopped, on standard error. Thread-safe.
//
// As text, each line of a message follows the time in UTC. As JSON, a message is one object, and
// what libpq or a comparer writes to standard error becomes a warning.
class ServiceLog {
 public:
  explicit ServiceLog(LogFormat format);

  void info(const std::string& message) const;
  void warn(const std::string& message) const;
  // A warning that text shows without that word.
  void finding(const std::string& message) const;
  void error(const std::string& message) const;

 private:
  void write(LogLevel level, const std::string& label, const std::string& message) const;

  std::optional<StderrCapture> capture_;  // For JSON only.
};

}  // namespace leasehold::cli
