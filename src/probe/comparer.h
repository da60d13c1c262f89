#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "leasehold/probe.h"
#include "model/clock.h"

namespace leasehold::probe {

// Judges values that only the application can decode. No key or value becomes shell text.
class Comparer {
 public:
  Comparer() = default;
  Comparer(const Comparer&) = delete;
  Comparer& operator=(const Comparer&) = delete;
  virtual ~Comparer() = default;

  // `expected` is the query's result. Throws std::runtime_error unless it gets an answer in time.
  [[nodiscard]] virtual client::Verdict judge(std::string_view key, const client::Entry& cached,
                                              const std::optional<std::string>& expected) = 0;
};

// --compare: runs a shell command for each look.
[[nodiscard]] std::unique_ptr<Comparer> compare_by_command(std::string command, Duration timeout);

// --comparer: starts a shell command now, and asks it about every look.
[[nodiscard]] std::unique_ptr<Comparer> compare_by_process(const std::string& command,
                                                           Duration timeout);

}  // namespace leasehold::probe
