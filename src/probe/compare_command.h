#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "leasehold/probe.h"
#include "model/clock.h"

namespace leasehold::probe {

// A shell command that judges values which only the application can decode.
struct CompareCommand {
  std::string text;
  Duration timeout = std::chrono::seconds{10};

  // The cached value goes to standard input, the key and flags to the environment, and `expected`
  // to a file: none becomes shell text. Throws std::runtime_error unless it exits with 0 or 1.
  [[nodiscard]] client::Verdict judge(std::string_view key, const client::Entry& cached,
                                      const std::optional<std::string>& expected) const;
};

}  // namespace leasehold::probe
