#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace leasehold {

enum class LogFormat : std::uint8_t { text, json };
enum class LogLevel : std::uint8_t { info, warning, error };

// Writes exactly one line to standard error, whatever the text holds. Thread-safe.
inline void log_line(std::string_view heading, std::string_view text) {
  std::string line = std::string{heading}.append(" ").append(text);
  std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, '?');
  std::fputs((line + '\n').c_str(), stderr);
}

}  // namespace leasehold
