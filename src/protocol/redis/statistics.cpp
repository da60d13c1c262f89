#include "protocol/redis/statistics.h"

namespace leasehold::redis {

Totals::Totals(const CommandTable& table) {
  for (const Command& command : table.all()) commands.push_back({{}, &command});
}

void Totals::add(const Statistics& statistics) {
  for (OfCommand& total : commands) {
    const auto& counts = statistics.commands[total.command->number];
    total.calls += counts.calls.get();
    total.failed += counts.failed.get();
    total.rejected += counts.rejected.get();
    total.timed_calls += counts.timed_calls.get();
    total.timed_nanoseconds += counts.timed_nanoseconds.get();
  }
  unknown_commands += statistics.unknown_commands.get();
  error_replies += statistics.error_replies.get();
}

// The timed calls stay, since only their mean is used.
void Totals::subtract(const Totals& earlier) {
  for (const OfCommand& before : earlier.commands) {
    OfCommand& total = commands[before.command->number];
    total.calls -= before.calls;
    total.failed -= before.failed;
    total.rejected -= before.rejected;
  }
  unknown_commands -= earlier.unknown_commands;
  error_replies -= earlier.error_replies;
}

}  // namespace leasehold::redis
