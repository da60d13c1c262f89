// Commands that describe the server.

#include <algorithm>
#include <string>

#include "protocol/redis/call.h"

namespace leasehold::redis {
namespace {

void reply_with_pairs(const Call& call, const Pairs& pairs) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : pairs) bytes += name.size() + value.size();
  if (!call.execution.reserve_reply(bytes)) return;
  const Reply reply = call.reply();
  reply.map(pairs.size());
  for (const auto& [name, value] : pairs) {
    reply.bulk(name);
    reply.bulk(value);
  }
}

void info(Call& call) {
  const auto& hook = call.host().hooks.info;
  call.reply().text(hook ? hook(call.words().subspan(1)) : "");
}

void leasehold_stats(Call& call) {
  if (call.words().size() > 2) throw wrong_arity(call.command.name);
  const std::string_view group = call.words().size() == 2 ? call.word(1) : "";
  const auto& hook = call.host().hooks.stats;
  const std::optional<Pairs> pairs = hook ? hook(group) : std::nullopt;
  if (!pairs) throw CommandError{"ERR no statistics are offered as '" + excerpt(group) + "'"};
  reply_with_pairs(call, *pairs);
}

Pattern name_pattern(std::string_view word) {
  std::string lower = excerpt(word);
  std::ranges::transform(lower, lower.begin(), to_lower);
  return Pattern{lower};
}

void get_config(Call& call) {
  const auto& hook = call.host().hooks.config;
  Pairs rest = hook ? hook() : Pairs{};
  Pairs found;
  for (const std::string_view word : call.words().subspan(2)) {
    Pattern pattern = name_pattern(word);
    std::erase_if(rest, [&](const auto& setting) {
      const bool matches = pattern.matches(setting.first);
      // Redis repeats a name that is no pattern as the client spelled it.
      if (matches)
        found.emplace_back(is(word, setting.first) ? word : setting.first, setting.second);
      return matches;
    });
  }
  reply_with_pairs(call, found);
}

void reset_statistics(Call& call) {
  if (const auto& hook = call.host().hooks.reset_stats) hook();
  call.reply().ok();
}

void server_time(Call& call) {
  const std::int64_t milliseconds = call.now().unix_time.count();
  call.reply().array(2);
  call.reply().bulk(std::to_string(milliseconds / 1000));
  call.reply().bulk(std::to_string(milliseconds % 1000 * 1000));
}

void role(Call& call) {
  call.reply().array(3);
  call.reply().bulk("master");
  call.reply().integer(0);
  call.reply().array(0);
}

// The offered subcommands of a command, or with no parent, the offered commands.
std::vector<const Command*> offered_under(const CommandTable& table, std::string_view parent = {}) {
  std::vector<const Command*> commands;
  for (const Command& command : table.all()) {
    const std::size_t bar = command.name.find('|');
    const std::string_view its_parent =
        command.name.substr(0, bar == std::string_view::npos ? 0 : bar);
    if (command.offered() && !command.has(Command::kHidden) && its_parent == parent)
      commands.push_back(&command);
  }
  return commands;
}

void describe_command(const Call& call, const Command& command) {
  const Reply reply = call.reply();
  const KeyPositions& keys = command.keys;
  reply.array(10);
  reply.bulk(command.name);
  reply.integer(command.arity);
  std::vector<std::string_view> flags;
  if (command.has(Command::kWrites)) flags.emplace_back("write");
  if (!command.has(Command::kWrites) && keys.first != 0) flags.emplace_back("readonly");
  if (command.has(Command::kBeforeLogin)) flags.emplace_back("no_auth");
  if (command.has(Command::kNotInMulti)) flags.emplace_back("no_multi");
  reply.set(flags.size());
  for (const std::string_view flag : flags) reply.status(flag);
  reply.integer(keys.first);
  reply.integer(keys.to_the_end ? -1 : keys.first + (command.has(Command::kTwoKeys) ? 1 : 0));
  reply.integer(keys.first != 0 ? keys.step : 0);
  for (int empty = 0; empty < 3; ++empty) reply.set(0);  // Categories, tips and key specifications.
  std::vector<const Command*> subcommands;
  if (command.has(Command::kHasSubcommands))
    subcommands = offered_under(call.host().commands, command.name);
  reply.array(subcommands.size());
  for (const Command* subcommand : subcommands) describe_command(call, *subcommand);
}

void describe_commands(Call& call) {
  constexpr std::size_t kMostBytes = 1024;  // Of one, with its subcommands.
  const CommandTable& table = call.host().commands;
  std::vector<const Command*> commands;
  for (std::size_t position = 2; position < call.words().size(); ++position)
    commands.push_back(table.find(call.word(position)));
  if (!call.execution.reserve_reply(commands.size() * kMostBytes)) return;
  if (commands.empty()) commands = offered_under(table);
  call.reply().array(commands.size());
  for (const Command* command : commands) {
    command != nullptr && command->offered() ? describe_command(call, *command)
                                             : call.reply().null();
  }
}

void count_commands(Call& call) {
  call.reply().integer(offered_under(call.host().commands).size());
}

void list_commands(Call& call) {
  const Words filter = call.words().subspan(2);
  if (!filter.empty() &&
      (filter.size() != 3 || !is(filter[0], "filterby") || !is(filter[1], "pattern"))) {
    throw CommandError{kSyntaxError};
  }
  Pattern pattern = name_pattern(filter.empty() ? "*" : filter[2]);
  std::vector<std::string_view> names;
  for (const Command& command : call.host().commands.all()) {
    if (command.offered() && !command.has(Command::kHidden) && pattern.matches(command.name))
      names.push_back(command.name);
  }
  call.reply().array(names.size());
  for (const std::string_view name : names) call.reply().bulk(name);
}

void find_keys(Call& call) {
  const Words words = call.words().subspan(2);
  const CommandTable& table = call.host().commands;
  const Command* const command =
      table.find(words.front()) != nullptr ? &table.resolve(words) : nullptr;
  if (command == nullptr || !command->offered())
    throw CommandError{"ERR Invalid command specified"};
  if (command->keys.first == 0) throw CommandError{"ERR The command has no key arguments"};
  if (!command->accepts(words.size()))
    throw CommandError{"ERR Invalid number of arguments specified for command"};
  std::vector<std::string_view> keys;
  std::size_t bytes = 0;
  command->for_each_key(words.size(), [&](std::size_t position) {
    bytes += keys.emplace_back(words[position]).size();
  });
  if (!call.execution.reserve_reply(bytes)) return;
  call.reply().array(keys.size());
  for (const std::string_view key : keys) call.reply().bulk(key);
}

void list_subcommands(Call& call) {
  const std::string_view name = call.command.name;
  const auto subcommands = offered_under(call.host().commands, name.substr(0, name.find('|')));
  call.reply().array(subcommands.size());
  for (const Command* subcommand : subcommands)
    call.reply().status(to_upper(subcommand->name.substr(name.find('|') + 1)));
}

// Clients try these as they connect, and do without. So they are no sign of an unmet need.
void decline_probe(Call& call) { throw unknown_subcommand(call.words()); }

// Monitors and test rigs ask after things that Leasehold never has.

void reply_none(Call& call) { call.reply().array(0); }
void reply_no_pairs(Call& call) { call.reply().map(0); }
void reply_zero(Call& call) { call.reply().integer(0); }

// The one word that may follow a subcommand.
std::string_view optional_word(const Call& call, std::string_view otherwise) {
  if (call.words().size() > 3)
    throw unknown_subcommand(call.words(), " or wrong number of arguments for");
  return call.words().size() == 3 ? call.word(2) : otherwise;
}

void get_slow_log(Call& call) {
  if (parse_integer(optional_word(call, "10")).value_or(-2) < -1) {
    throw CommandError{"ERR count should be greater than or equal to -1"};
  }
  reply_none(call);
}

void flush_functions(Call& call) {
  const std::string_view how = optional_word(call, "sync");
  if (!is(how, "sync") && !is(how, "async"))
    throw CommandError{"ERR FUNCTION FLUSH only supports SYNC|ASYNC option"};
  call.reply().ok();
}

}  // namespace

std::vector<Command> server_commands() {
  constexpr auto kHasSubcommands = Command::kHasSubcommands;
  return {
      {"info", info, -1},
      {"leasehold.stats", leasehold_stats, -1},
      {"time", server_time, 1},
      {"role", role, 1},
      {"config", nullptr, -2, kHasSubcommands},
      {"config|get", get_config, -3},
      {"config|resetstat", reset_statistics, 2},
      {"command", describe_commands, -1, kHasSubcommands},
      {"command|info", describe_commands, -2},
      {"command|count", count_commands, 2},
      {"command|list", list_commands, -2},
      {"command|getkeys", find_keys, -3},
      {"slowlog", nullptr, -2, kHasSubcommands},
      {"slowlog|get", get_slow_log, -2},
      {"slowlog|len", reply_zero, 2},
      {"slowlog|reset", acknowledge, 2},
      {"latency", nullptr, -2, kHasSubcommands},
      {"latency|latest", reply_none, 2},
      {"latency|histogram", reply_no_pairs, -2},
      {"function", nullptr, -2, kHasSubcommands},
      {"function|flush", flush_functions, -2},
      {"client|help", list_subcommands, 2},
      {"command|help", list_subcommands, 2},
      {"config|help", list_subcommands, 2},
      {"function|help", list_subcommands, 2},
      {"latency|help", list_subcommands, 2},
      {"memory|help", list_subcommands, 2},
      {"slowlog|help", list_subcommands, 2},
      {"client|maint_notifications", decline_probe, -2, Command::kHidden},
      {"command|docs", decline_probe, -2, Command::kHidden},
  };
}

}  // namespace leasehold::redis
