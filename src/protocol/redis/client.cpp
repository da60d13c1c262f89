#include "protocol/redis/client.h"

#include <algorithm>
#include <utility>

namespace leasehold::redis {
namespace {

KeptCommand keep(Words words) { return {{words.begin(), words.end()}}; }

// It begins as Redis's own error does, since that makes clients fall back.
CommandError not_offered(const Command& command) {
  std::string name = to_upper(command.name);
  std::ranges::replace(name, '|', ' ');
  return CommandError{"ERR unknown command '" + name +
                      "': Leasehold is a string cache, and has no " + std::string{command.lacks}};
}

[[noreturn, gnu::noinline]] void refuse_unsupported(const Call& call) {
  Host& host = call.host();
  const CommandError error = not_offered(call.command);
  if (host.hooks.warn && !host.reported[call.command.number].exchange(true)) {
    host.hooks.warn("refused a Redis command from " + *call.client().caller.address + ": " +
                    error.text());
  }
  throw CommandError{error};
}

void check_sizes(const Call& call) {
  const std::size_t value_offset = call.command.keys.value_offset;
  const std::size_t limit = call.host().cache.max_item_bytes();
  call.command.for_each_key(call.words().size(), [&](std::size_t position) {
    if (call.word(position).size() > kMaxKeyBytes) [[unlikely]] {
      throw CommandError{"ERR key is longer than " + std::to_string(kMaxKeyBytes) + " bytes"};
    }
    if (value_offset != 0 && call.arguments.value_bytes(position + value_offset) > limit)
        [[unlikely]] {
      if (!call.client().queue) call.fail_writes(cache::FailedWrite::Cause::too_large);
      throw value_too_large(limit);
    }
  });
}

}  // namespace

Progress Client::execute_unusual(const Request& request, const Turn& turn) {
  switch (request.kind) {
    case Request::Kind::few_words:  // There are none, and no reply is due.
      break;
    case Request::Kind::many_words:
      return start({split_array(request)}, nullptr, turn);
    case Request::Kind::line:
      if (auto words = split_line(request.bytes)) return start({std::move(*words)}, turn);
      return break_off(Fault::inline_quotes, {}, turn);
    case Request::Kind::long_request:
      long_request_ = std::make_unique<LongRequest>(state_);
      return {.state = Progress::State::reading, .needed = 0};
    case Request::Kind::fault:
      return break_off(request.fault, request.bytes, turn);
  }
  return {};
}

Progress Client::resume(std::string_view& input, const cache::Upload::Read& read_socket,
                        const Turn& turn) {
  if (long_request_) return read_long_request(input, read_socket, turn);
  if (state_.claim && state_.claim->must_still_wait()) {
    return {.state = Progress::State::deferred,
            .resume_at = turn.context.now.at + state_.claim->retry_after()};
  }
  return start(std::move(*std::exchange(waiting_, nullptr)), turn);
}

Progress Client::read_long_request(std::string_view& input, const cache::Upload::Read& read_socket,
                                   const Turn& turn) {
  LongRequest::Result result = long_request_->read(input, read_socket, turn.context);
  if (const auto* const refused = std::get_if<LongRequest::Refused>(&result)) {
    reject(nullptr, refused->error, turn);
    result = long_request_->read(input, read_socket, turn.context);
  }
  if (const auto* const progress = std::get_if<Progress>(&result)) return *progress;
  const std::unique_ptr<LongRequest> finished = std::move(long_request_);
  if (const auto* const broken = std::get_if<LongRequest::Broken>(&result)) {
    return break_off(broken->fault, std::exchange(input, {}), turn);
  }
  if (!finished->refusal()) {
    // Its parking could not be ended by what came behind it.
    return start(finished->take(), {turn.context, turn.statistics, turn.output});
  }
  if (!state_.queue) fail_writes(finished->take(), *finished->refusal(), turn);
  tidy();
  return {};
}

// Only a command with values keeps its words through a refusal.
void Client::fail_writes(const KeptCommand& kept, cache::FailedWrite::Cause cause,
                         const Turn& turn) {
  if (kept.words.empty()) return;
  const Command& command = *state_.host.commands.find(kept.words.front());
  const KeptArguments arguments{kept};
  Execution execution{state_, turn};
  if (command.accepts(kept.words.size()))
    Call{execution, command, arguments.get()}.fail_writes(cause);
}

Progress Client::start(const Arguments& arguments, const Key* key, const Turn& turn) {
  const Progress progress = attempt(arguments, nullptr, key, turn);
  if (!progress.finished()) [[unlikely]] {
    waiting_ = std::make_unique<KeptCommand>(keep(arguments.words));
  }
  return progress;
}

Progress Client::start(KeptCommand kept, const Turn& turn) {
  if (kept.words.empty()) {
    tidy();
    return {};
  }
  const Progress progress = attempt(KeptArguments{kept}.get(), &kept, nullptr, turn);
  if (!progress.finished()) waiting_ = std::make_unique<KeptCommand>(std::move(kept));
  return progress;
}

Progress Client::attempt(const Arguments& arguments, KeptCommand* kept, const Key* key,
                         const Turn& turn) {
  Execution execution{state_, turn};
  const Command* command = nullptr;
  try {
    if (!state_.logged_in) [[unlikely]] {
      command = state_.host.commands.find(arguments.words.front());
      if (command == nullptr || !command->has(Command::kBeforeLogin))
        throw CommandError{"NOAUTH Authentication required."};
    }
    command = &state_.host.commands.resolve(arguments.words);
    Call call{execution, *command, arguments, key};
    admit(call);
    if (state_.queue && !command->has(Command::kNotQueued)) [[unlikely]] {
      enqueue(call, kept);
    } else {
      run_and_count(call);
    }
  } catch (const CommandError& error) {
    if (command == nullptr && state_.logged_in) turn.statistics.unknown_commands.add();
    reject(command, error, turn);
  }
  if (execution.progress.finished()) {
    execution.finish();
    if (state_.claim || state_.listing) tidy();
  }
  return execution.progress;
}

void Client::admit(const Call& call) {
  const Command& command = call.command;
  if (!command.accepts(call.words().size())) throw wrong_arity(command.name);
  if (!command.offered()) refuse_unsupported(call);
  if (state_.queue && command.has(Command::kNotInMulti)) {
    throw CommandError{"ERR Command '" + std::string{command.name} +
                       "' not allowed inside a transaction"};
  }
  check_sizes(call);
}

void Client::enqueue(const Call& call, KeptCommand* kept) {
  Queue& queue = *state_.queue;
  if (!queue.spoiled) {
    std::size_t bytes = kWordOverheadBytes;
    if (kept == nullptr || !kept->claimed) {
      for (const std::string_view word : call.words()) bytes += kWordOverheadBytes + word.size();
    }
    if (!call.execution.claim(bytes)) return;
    queue.commands.push_back(kept != nullptr ? std::move(*kept) : keep(call.words()));
  }
  state_.profile.queued.set(static_cast<int>(queue.commands.size()));
  call.reply().status("QUEUED");
}

void Client::reject(const Command* command, const CommandError& error, const Turn& turn) {
  // Before login, what is not offered is not counted as something that an application needs.
  if (command != nullptr && (command->offered() || state_.logged_in)) {
    turn.statistics.commands[command->number].rejected.add();
  }
  const Execution execution{state_, turn};
  if (command != nullptr && command->name == "exec") {
    state_.end_multi();
    return execution.reply_with(transaction_discarded(error));
  }
  state_.spoil_multi();
  execution.reply_with(error);
}

Progress Client::break_off(Fault fault, std::string_view found, const Turn& turn) {
  reject(nullptr, CommandError{describe(fault, found)}, turn);
  tidy();
  return {Progress::State::closing};
}

void Client::tidy() {
  state_.listing.reset();
  if (!state_.queue || state_.queue->spoiled) state_.claim.reset();
}

}  // namespace leasehold::redis
