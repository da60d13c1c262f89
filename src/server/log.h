#pragma once

#include <string_view>

#include "base/log.h"

namespace leasehold::server {

// The server's lines on standard error. Thread-safe.
//
// A text line shows no level, so a message may begin with "warning: ". JSON leaves that out.
class Log {
 public:
  explicit Log(LogFormat format) : format_(format) {}

  void write(LogLevel level, std::string_view message) const;
  void info(std::string_view message) const { write(LogLevel::info, message); }
  void warn(std::string_view message) const { write(LogLevel::warning, message); }
  void error(std::string_view message) const { write(LogLevel::error, message); }

 private:
  LogFormat format_;
};

}  // namespace leasehold::server
