#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "monitor/escape.h"
#include "server/stats/stats.h"

namespace leasehold::server {

// Collects pairs whose names begin with the current scope, like `items:1:`.
struct StatWriter {
  void operator()(std::string_view name, std::string_view value) {
    pairs.emplace_back(scope + std::string{name}, value);
  }
  void operator()(std::string_view name, std::uint64_t value) {
    (*this)(name, std::to_string(value));
  }

  std::string scope;
  StatPairs pairs;
};

// `user:*:`, and `*:` for keys with no prefix.
[[nodiscard]] inline std::string prefix_scope(std::string_view prefix) {
  return monitor::printable(prefix) + "*:";
}

}  // namespace leasehold::server
