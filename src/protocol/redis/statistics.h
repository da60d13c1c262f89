#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/published.h"
#include "protocol/redis/command_table.h"

namespace leasehold::redis {

template <class Number>
struct CommandCounts {
  Number calls{};
  Number failed{};    // Of those.
  Number rejected{};  // Before they ran. All of a command that is not offered.
  // A few of the calls are timed.
  Number timed_calls{};
  Number timed_nanoseconds{};
};

// What one worker's Redis clients have done. Any thread may read it.
struct Statistics {
  explicit Statistics(const CommandTable& table) : commands(table.all().size()) {}

  std::vector<CommandCounts<Published<std::uint64_t>>> commands;  // By Command::number.
  Published<std::uint64_t> unknown_commands;
  Published<std::uint64_t> error_replies;
  Published<std::uint64_t> logins;
  Published<std::uint64_t> refused_logins;
};

// The sum of several workers' statistics.
struct Totals {
  struct OfCommand : CommandCounts<std::uint64_t> {
    const Command* command = nullptr;
  };

  Totals() = default;
  explicit Totals(const CommandTable& table);
  void add(const Statistics& statistics);
  // Leaves what has happened since. `earlier` may be empty.
  void subtract(const Totals& earlier);

  std::vector<OfCommand> commands;
  std::uint64_t unknown_commands = 0;
  std::uint64_t error_replies = 0;
};

}  // namespace leasehold::redis
