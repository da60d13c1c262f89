#include "protocol/redis/command_table.h"

#include <algorithm>
#include <string>

#include "protocol/redis/errors.h"

namespace leasehold::redis {
namespace {

CommandError unknown_command(Words words) {
  constexpr std::size_t kMostQuoted = 128;
  std::string quoted;
  for (const std::string_view word : words.subspan(1)) {
    if (quoted.size() >= kMostQuoted) break;
    quoted += "'" + excerpt(word).substr(0, kMostQuoted - quoted.size()) + "' ";
  }
  return CommandError{"ERR unknown command '" + excerpt(words.front()) +
                      "', with args beginning with: " + quoted};
}

}  // namespace

// The busiest come first, and so keep their own slots.
CommandTable::CommandTable() {
  for (const auto family :
       {read_commands, write_commands, key_commands, lease_commands, update_commands,
        expiry_commands, transaction_commands, listing_commands, connection_commands,
        server_commands, unsupported_commands}) {
    std::ranges::copy(family(), std::back_inserter(commands_));
  }
  for (std::uint16_t number = 0; Command & command : commands_) {
    command.number = number++;
    std::size_t slot = slot_of(command.name);
    while (slots_[slot] != nullptr) slot = (slot + 1) % kSlots;
    slots_[slot] = &command;
  }
}

const Command& CommandTable::resolve_with_care(const Command* named, Words words) const {
  if (named == nullptr || named->name.find('|') != std::string_view::npos)
    throw unknown_command(words);
  if (!named->has(Command::kHasSubcommands) || words.size() == 1) return *named;
  const Command* const subcommand =
      find(std::string{named->name} + '|' + std::string{words[1].substr(0, 64)});
  if (subcommand == nullptr) throw unknown_subcommand(words);
  return *subcommand;
}

}  // namespace leasehold::redis
