// MULTI, DISCARD and EXEC. Client does the queueing.

#include <algorithm>
#include <deque>

#include "protocol/redis/call.h"

namespace leasehold::redis {
namespace {

// One EXEC. The commands that touch no key run first, into a buffer, since some of them would wait
// for the locks that the others hold.
class Batch {
 public:
  Batch(Execution& execution, const Queue& queue) : execution_(execution) {
    for (const KeptCommand& kept : queue.commands) add(kept);
  }

  // False if it must wait.
  [[nodiscard]] bool lock() {
    constexpr std::size_t kReplyBytes = 64;  // Of one command, but for its values.
    const auto fail_writes = [&] {
      for (const Step& step : steps_)
        call_of(step).fail_writes(cache::FailedWrite::Cause::no_memory);
    };
    if (!prefixes_have_room()) return false;
    return execution_.lock(declarations_, reach_,
                           early_replies_.size() + steps_.size() * kReplyBytes, fail_writes);
  }

  void run() {
    std::string_view early_replies;
    early_replies_.visit(
        [&](std::string_view bytes, const auto& /*owner*/) { early_replies = bytes; });
    execution_.reply().array(steps_.size());
    for (const Step& step : steps_) {
      Call call = call_of(step);
      if (step.early_reply_bytes == 0) run_and_count(call);
      execution_.reply().spelled(early_replies.substr(0, step.early_reply_bytes));
      early_replies.remove_prefix(step.early_reply_bytes);
    }
  }

 private:
  struct Step {
    const Command* command;
    KeptArguments arguments;
    Database database = 0;  // Once it has run.
    std::size_t early_reply_bytes = 0;
  };

  void add(const KeptCommand& kept) {
    ClientState& client = execution_.client;
    Step& step =
        steps_.emplace_back(Step{nullptr, KeptArguments{kept}, client.profile.database.get()});
    step.command = &client.host.commands.resolve(step.arguments.get().words);
    const Call call = call_of(step);
    if (invalidates_prefix(call)) prefixes_.push_back(call.key());
    if (step.command->has(Command::kWholeCache) || !prefixes_.empty())
      reach_ = cache::Reach::whole_cache;
    call.declare(declarations_);
    if (step.command->keys.first == 0 && !step.command->has(Command::kWholeCache)) run_early(step);
  }

  void run_early(Step& step) {
    const std::size_t before = early_replies_.size();
    const Turn turn{.context = execution_.turn.context,
                    .statistics = execution_.turn.statistics,
                    .output = early_replies_,
                    .output_is_bounded = true};
    Execution early{execution_.client, turn};
    Call call{early, *step.command, step.arguments.get()};
    run_and_count(call);
    step.database = call.database();
    step.early_reply_bytes = early_replies_.size() - before;
    const std::size_t limit = execution_.client.host.memory.claim_limit();
    if (early_replies_.size() > limit) throw beyond_memory_limit(limit);
  }

  [[nodiscard]] bool prefixes_have_room() const {
    if (prefixes_.empty()) return true;
    ClientState& client = execution_.client;
    cache::Context& context = execution_.turn.context;
    cache::Transaction look{
        client.host.cache, client.caller, {}, context, cache::Reach::whole_cache};
    if (std::ranges::all_of(prefixes_,
                            [&](const Key& prefix) { return look.has_room_for_prefix(prefix); }))
      return true;
    execution_.progress = {.state = Progress::State::deferred,
                           .resume_at = context.now.at + Duration{1}};
    return false;
  }

  // Also selects its database.
  [[nodiscard]] Call call_of(const Step& step) const {
    execution_.client.profile.database.set(step.database);
    return {execution_, *step.command, step.arguments.get()};
  }

  Execution& execution_;
  std::deque<Step> steps_;
  std::vector<cache::Declaration> declarations_;
  std::vector<Key> prefixes_;
  cache::Reach reach_ = cache::Reach::declared_keys;
  protocol::Output early_replies_;
};

void multi(Call& call) {
  call.client().queue.emplace();
  call.client().profile.queued.set(0);
  call.reply().ok();
}

void discard(Call& call) {
  if (!call.client().queue) throw CommandError{"ERR DISCARD without MULTI"};
  call.client().end_multi();
  call.reply().ok();
}

void exec(Call& call) {
  ClientState& client = call.client();
  if (!client.queue) throw CommandError{"ERR EXEC without MULTI"};
  if (client.queue->spoiled) {
    client.end_multi();
    throw CommandError{"EXECABORT Transaction discarded because of previous errors."};
  }
  const Database database = call.database();
  try {
    Batch batch{call.execution, *client.queue};
    if (!batch.lock()) return client.profile.database.set(database);
    batch.run();
    call.execution.unlock();
    client.end_multi();
  } catch (const CommandError& error) {
    client.profile.database.set(database);
    client.end_multi();
    throw transaction_discarded(error);
  }
}

}  // namespace

std::vector<Command> transaction_commands() {
  return {
      {"multi", multi, 1, Command::kNotInMulti},
      {"exec", exec, 1, Command::kNotQueued},
      {"discard", discard, 1, Command::kNotQueued},
      {"unwatch", acknowledge, 1},  // Pools send it to clean a connection.
  };
}

}  // namespace leasehold::redis
