#pragma once

#include <array>
#include <chrono>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/log.h"
#include "base/utc_timestamp.h"

namespace leasehold {

// Writes one JSON object on one line of ASCII. Bytes that are not UTF-8 become U+FFFD. Thread-safe.
inline void log_json(std::FILE* stream, LogLevel level, std::string_view message) {
  using Json = nlohmann::ordered_json;
  constexpr std::array<std::string_view, 3> kLevels{"info", "warning", "error"};
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const Json record{{"time", utc_timestamp(now.time_since_epoch())},
                    {"level", kLevels.at(static_cast<std::size_t>(level))},
                    {"message", message}};
  const std::string line =
      record.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  std::fputs((line + '\n').c_str(), stream);
}

}  // namespace leasehold
