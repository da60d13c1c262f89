#include "protocol/redis/call.h"

#include <chrono>

namespace leasehold::redis {

std::int64_t Call::integer(std::size_t position) const {
  if (const std::optional<std::int64_t> number = parse_integer(word(position))) return *number;
  throw CommandError{kNotAnInteger};
}

bool Call::lock() const {
  if (execution.transaction() != nullptr) return true;
  std::vector<cache::Declaration> declarations;
  declarations.reserve(words().size() - 1);
  declare(declarations);
  const auto reach =
      command.has(Command::kWholeCache) ? cache::Reach::whole_cache : cache::Reach::declared_keys;
  return execution.lock(declarations, reach, 0,
                        [this] { fail_writes(cache::FailedWrite::Cause::no_memory); });
}

// A write above -I will fail, and so needs no room.
void Call::declare(std::vector<cache::Declaration>& declarations) const {
  command.for_each_key(words().size(), [&](std::size_t position) {
    const KeyUse use = command.key_use(arguments, position);
    const std::size_t bytes = use.bytes > host().cache.max_item_bytes() ? 0 : use.bytes;
    declarations.push_back({key(position), use.use, bytes, use.returns_value});
  });
}

void Call::fail_writes(cache::FailedWrite::Cause cause) const {
  command.for_each_key(words().size(), [&](std::size_t position) {
    KeyUse use = command.key_use(arguments, position);
    if (use.use == cache::Declaration::Use::read || word(position).size() > kMaxKeyBytes) return;
    use.if_failed.cause = cause;
    ask(key(position), use.if_failed);
  });
}

void run_and_count(Call& call) {
  constexpr std::uint64_t kTimedOneIn = 1024;  // So that a hit reads no clock.
  using Stopwatch = std::chrono::steady_clock;
  auto& counts = call.execution.turn.statistics.commands[call.command.number];
  const bool timed = counts.calls.get() % kTimedOneIn == 0;
  const auto started = timed ? Stopwatch::now() : Stopwatch::time_point{};
  try {
    call.command.run(call);
  } catch (const CommandError& error) {
    counts.failed.add();
    call.execution.reply_with(error);
  }
  if (!call.execution.progress.finished()) return;
  counts.calls.add();
  if (!timed) return;
  counts.timed_calls.add();
  counts.timed_nanoseconds.add(std::chrono::nanoseconds{Stopwatch::now() - started}.count());
}

}  // namespace leasehold::redis
