#pragma once

#include <array>
#include <chrono>
#include <ctime>
#include <string>

namespace leasehold {

// RFC 3339, as in `2026-03-01T09:30:00.250Z`.
[[nodiscard]] inline std::string utc_timestamp(std::chrono::milliseconds unix_time) {
  const std::time_t seconds = unix_time.count() / 1000;
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&seconds, &parts));
  const std::string milliseconds = std::to_string(1000 + unix_time.count() % 1000).substr(1);
  return text.data() + milliseconds + 'Z';
}

}  // namespace leasehold
